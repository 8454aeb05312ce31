//! The packed words against plain counters, and the derived bad IIs against brute force.

use fastrand::Rng;

use super::{Layout, Requirements, ReservationTable, Resource, ResourceId, Resources, Use};

fn random_resources(random: &mut Rng, most: usize) -> Resources {
    // Counts at and around powers of two fill their fields in different ways.
    let count = |random: &mut Rng| [1, 1, 2, 3, 4, 7, 8, 255, 256, 1_000_000][random.usize(..10)];
    (0..random.usize(1..=most)).map(|index| Resource { name: format!("r{index}"), count: count(random) }).collect()
}

fn random_table(random: &mut Rng, resources: &Resources, last_start: u32) -> ReservationTable {
    let one_use = |_| {
        let resource = ResourceId::new(random.usize(..resources.len()));
        let units = if random.bool() { resources[resource].count } else { random.u32(1..=resources[resource].count) };
        Use { resource, start: random.u32(..=last_start), cycles: random.u32(1..4), units }
    };
    (0..4).map(one_use).collect()
}

/// Plain counters by slot and resource.
struct Counters(Vec<Vec<i64>>);

impl Counters {
    fn new(resources: &Resources, ii: u32) -> Self {
        Self(vec![resources.iter().map(|resource| resource.count.into()).collect(); ii as usize])
    }

    /// Adds `sign` ops, and says whether everything still fits.
    fn add(&mut self, table: &ReservationTable, slot: u32, sign: i64) -> bool {
        let ii = self.0.len();
        for held in &table.uses {
            for cycle in held.start..held.end() {
                self.0[(slot + cycle) as usize % ii][held.resource.index()] -= sign * i64::from(held.units);
            }
        }
        self.0.iter().flatten().all(|&free| free >= 0)
    }
}

#[test]
fn packed_words_agree_with_plain_counters() {
    let (mut refused, mut most_words) = (0, 0);
    for seed in 0..300 {
        let mut random = Rng::with_seed(seed);
        let (resources, ii) = (random_resources(&mut random, 30), random.u32(1..8));
        let tables = (0..12).map(|_| random_table(&mut random, &resources, 9));
        let tables: Vec<_> = tables.filter(|table| table.self_collision(&resources, ii).is_none()).collect();
        let (layout, mut requirements) =
            (Layout::new(resources.iter().map(|r| Some(r.count))), Requirements::default());
        requirements.fold(tables.iter().map(Some), &layout, ii);
        let (mut words, mut counters) =
            (vec![layout.idle_cycle().to_vec(); ii as usize], Counters::new(&resources, ii));
        let mut placed = Vec::new();
        for _ in 0..8 * tables.len() {
            let undone =
                (random.u8(..4) == 0 && !placed.is_empty()).then(|| placed.swap_remove(random.usize(..placed.len())));
            let (index, slot) = undone.unwrap_or_else(|| (random.usize(..tables.len()), random.u32(..ii)));
            let cells = requirements.of(index).iter().map(|r| (((slot + r.offset) % ii) as usize, r.word as usize, r));
            if undone.is_none() {
                cells.clone().for_each(|(slot, word, request)| words[slot][word] += request.units);
                let fits = cells.clone().all(|(slot, word, request)| words[slot][word] & request.guards == 0);
                assert_eq!(fits, counters.add(&tables[index], slot, 1), "seed {seed}");
                if fits {
                    placed.push((index, slot));
                    continue;
                }
                refused += 1;
            }
            cells.for_each(|(slot, word, request)| words[slot][word] -= request.units);
            counters.add(&tables[index], slot, -1);
        }
        most_words = most_words.max(layout.idle_cycle().len());
    }
    assert!(refused > 1000 && most_words > 2, "{refused} refusals, at most {most_words} words");
}

#[test]
fn derived_bad_iis_agree_with_brute_force() {
    let mut largest = 0;
    for seed in 0..300 {
        let mut random = Rng::with_seed(seed);
        let resources = random_resources(&mut random, 3);
        let table = random_table(&mut random, &resources, if seed % 10 == 0 { 300 } else { 12 });
        if table.unmet_need(&resources).is_none() {
            let collides = |&ii: &u32| !Counters::new(&resources, ii).add(&table, 0, 1);
            let bad: Vec<u32> = (1..table.span() + 10).filter(collides).collect();
            assert_eq!(table.bad_iis(&resources), bad, "{table:?}");
            largest = largest.max(bad.last().copied().unwrap_or(0));
        }
    }
    assert!(largest > 128, "the largest bad II was {largest}");
}
