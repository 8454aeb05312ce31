//! How long unit tasks that queue for one resource keep two points apart.

/// One unit, held for one cycle.
#[derive(Clone, Copy)]
pub struct Task {
    /// The least cycles after the first point.
    pub head: i32,
    /// The least cycles before the second point.
    pub tail: i32,
    pub lane: u32,
}

#[derive(Clone, Copy)]
struct Slot {
    load: u32,
    /// Itself while it has room, and then some way towards the next slot that has.
    next_free: u32,
}

/// Tasks, and scratch space for the bounds.
#[derive(Default)]
pub struct Queue {
    pub tasks: Vec<Task>,
    slots: Vec<Slot>,
}

impl Queue {
    /// The distance in the best order of the tasks on `count` units, or `known` if that is greater.
    pub fn jackson_bound(&mut self, count: u32, known: i32, work: &mut u64) -> i32 {
        let (mut longest, mut least, mut most) = (i32::MIN, i32::MAX, i32::MIN);
        for &Task { head, tail, .. } in &self.tasks {
            (longest, least, most) = (longest.max(head + tail), least.min(tail), most.max(tail));
        }
        let longest_wait = (self.tasks.len() as u32).div_ceil(count) as i32 - 1;
        if longest + longest_wait <= known {
            return known;
        }
        // Tasks take the first slot with room, counted back from the second point; the latest heads choose first.
        self.tasks.sort_by_key(|task| task.head);
        let slots = &mut self.slots;
        slots.clear();
        slots.extend((0..=(most - least + longest_wait + 1) as u32).map(|next_free| Slot { load: 0, next_free }));
        *work += (6 * self.tasks.len() + slots.len() / 4) as u64;
        self.tasks.iter().rev().fold(known, |bound, task| {
            let slot = first_free(slots, (task.tail - least) as usize);
            slots[slot].load += 1;
            slots[slot].next_free += u32::from(slots[slot].load == count);
            bound.max(task.head + slot as i32 + least)
        })
    }

    /// The bound from slow starts and ends: units idle while the only tasks that are ready wait in narrow lanes.
    pub fn ramp_bound(&mut self, count: u32, rates: &[u32], work: &mut u64) -> i32 {
        let (count, tasks) = (i64::from(count), &mut self.tasks);
        *work += 30 * tasks.len() as u64;
        // For each number of tasks from one end, the unit-cycles that stay idle before the last of them.
        let mut idle = |end: fn(&Task) -> i32| {
            tasks.sort_unstable_by_key(|task| (task.lane, end(task)));
            let mut cycles: Vec<i32> = tasks.iter().map(end).collect();
            for (index, &Task { lane, .. }) in tasks.iter().enumerate() {
                let ahead = index.checked_sub(rates[lane as usize] as usize);
                if let Some(ahead) = ahead.filter(|&ahead| tasks[ahead].lane == lane) {
                    cycles[index] = cycles[index].max(cycles[ahead] + 1);
                }
            }
            cycles.sort_unstable();
            let most = (0..).zip(cycles).scan(i64::MIN, |most, (done, cycle)| {
                *most = (count * i64::from(cycle) - done).max(*most);
                Some(*most)
            });
            most.collect::<Vec<i64>>()
        };
        let (starts, ends) = (idle(|task| task.head), idle(|task| task.tail));
        let idle = starts.iter().zip(ends.iter().rev()).map(|(start, end)| start + end).max().unwrap_or(0);
        (idle + starts.len() as i64 - 1).div_euclid(count) as i32
    }
}

/// The first slot with room from `slot` on. It shortens the way for later searches.
fn first_free(slots: &mut [Slot], mut slot: usize) -> usize {
    while slots[slot].next_free as usize != slot {
        slots[slot].next_free = slots[slots[slot].next_free as usize].next_free;
        slot = slots[slot].next_free as usize;
    }
    slot
}
