//! The memory and the outside world of a run: invented for the original, and replayed for the simulator.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::audit::Audit;
use super::memory::{Bytes, Objects, Origin};
use super::recipe::{Chosen, InputRecipe, InputSite};
use crate::ir::interp::{Environment, Trap};
use crate::ir::{Access, Datum, Function, GlobalId, Module, Type};

/// What the simulator finds in a byte that lies inside an object but that the original never read.
const UNREAD: u8 = 0xa5;

type Maybe = SmallVec<[Option<u8>; 16]>;

/// A call to a function that is not defined. It is taken to leave memory alone.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Call {
    pub name: String,
    pub args: Vec<Datum>,
    pub result: Datum,
}

/// A value that was made up.
pub(super) struct Invention {
    pub site: InputSite,
    pub ty: Type,
    pub datum: Datum,
    /// Where it is, if it is in memory.
    pub address: Option<u64>,
    /// Whether it was read outside the loop, and so can be chosen.
    pub is_control: bool,
}

/// The world of the original, which makes up whatever is read before it is written.
pub(super) struct World<'a> {
    module: &'a Module,
    pub recipe: &'a InputRecipe,
    pub objects: Objects,
    /// Memory as it was at the start, as far as that has been read.
    initial: Bytes,
    pub bytes: Bytes,
    globals: FxHashMap<GlobalId, u64>,
    pointers: FxHashMap<InputSite, usize>,
    locals: Vec<u64>,
    pub calls: Vec<Call>,
    pub inventions: Vec<Invention>,
    /// Whether control is in the loop that is being verified.
    pub in_loop: bool,
    /// Whether two pointers were made to overlap.
    pub overlaps: bool,
    pub audit: Option<Audit>,
    /// The values that an earlier run made up, which this one is to find again.
    inherited: FxHashMap<(InputSite, Type), Datum>,
}

impl<'a> World<'a> {
    pub fn new(module: &'a Module, recipe: &'a InputRecipe, audit: Option<Audit>) -> Self {
        Self {
            module,
            recipe,
            objects: Objects::new(module.layout),
            initial: Bytes::default(),
            bytes: Bytes::default(),
            globals: FxHashMap::default(),
            pointers: FxHashMap::default(),
            locals: Vec::new(),
            calls: Vec::new(),
            inventions: Vec::new(),
            in_loop: false,
            overlaps: false,
            audit,
            inherited: FxHashMap::default(),
        }
    }

    /// A fresh world in which another form of the function finds the same input.
    pub fn sibling(&self, audit: Option<Audit>) -> Self {
        let plain = self.inventions.iter().filter(|value| !value.ty.is_ptr() || value.datum.bits() == 0);
        let inherited = plain.map(|value| ((value.site, value.ty), value.datum.clone())).collect();
        Self { inherited, ..Self::new(self.module, self.recipe, audit) }
    }

    pub fn arguments(&mut self, function: &Function) -> Result<Vec<Datum>, Trap> {
        let mut args = Vec::new();
        for (index, param) in function.params.iter().enumerate() {
            let (site, ty) = (InputSite::ARGUMENTS.child(index as u64), function[param.value].ty);
            if ty.is_ptr() && (param.noalias || param.dereferenceable > 0) {
                let object = self.objects.add(site, Origin::Argument(index), None)?;
                self.objects.all[object].may_overlap = false;
                self.objects.all[object].extent = 0..param.dereferenceable.min(i32::MAX as u64) as i64;
                args.push(Datum::Scalar(self.objects.address(object).into()));
            } else {
                args.push(self.invent(site, ty, Origin::Argument(index), None)?);
            }
        }
        Ok(args)
    }

    /// The same start for the simulator, in which nothing outside what was touched can be touched.
    pub fn replay(&self) -> Replay<'_> {
        let mut objects = self.objects.clone();
        objects.all.iter_mut().for_each(|object| object.grows = false);
        Replay { world: self, objects, bytes: self.initial.clone(), locals: 0, calls: 0 }
    }

    fn invent(&mut self, site: InputSite, ty: Type, origin: Origin, place: Option<(u64, i64)>) -> Result<Datum, Trap> {
        let is_control = !self.in_loop && !ty.is_vector();
        let index = place.map(|(_, offset)| offset * i64::from(ty.lanes) / ty.bytes().max(1) as i64);
        let datum = match ty.is_ptr() && !ty.is_vector() {
            _ if let Some(datum) = self.inherited.get(&(site, ty)) => datum.clone(),
            true => Datum::Scalar(self.pointer(site, origin)?.into()),
            false if is_control => Datum::from_lanes(ty, |_| self.recipe.control(site, index, ty)),
            false => {
                let first = index.unwrap_or(0);
                Datum::from_lanes(ty, |lane| self.recipe.datum(site.child(lane as u64), first + lane as i64, ty))
            }
        };
        self.inventions.push(Invention { site, ty, datum: datum.clone(), address: place.map(|at| at.0), is_control });
        Ok(datum)
    }

    fn pointer(&mut self, site: InputSite, origin: Origin) -> Result<u64, Trap> {
        match self.recipe.chosen.get(&site) {
            Some(Chosen::Fixed(0)) => return Ok(0),
            Some(&Chosen::Near(other, bytes)) if let Some(&object) = self.pointers.get(&other) => {
                self.overlaps = true;
                return Ok(self.objects.address(object).wrapping_add_signed(bytes));
            }
            // A list ends sooner or later.
            _ if self.in_loop && self.recipe.seed % 2 == 1 && self.pointers.len() as i64 > self.recipe.size => {
                return Ok(0);
            }
            _ => {}
        }
        let object = self.objects.add(site, origin, None)?;
        self.pointers.insert(site, object);
        Ok(self.objects.address(object))
    }

    /// Checks and records an access, and gives its object and offset.
    fn touch(&mut self, address: u64, ty: Type, access: Access, writes: bool) -> Result<(usize, i64), Trap> {
        let (index, offset) = self.objects.access(address, ty.bytes())?;
        if self.in_loop {
            let largest = &mut self.objects.all[index].loop_access;
            *largest = ty.bytes().max(*largest);
        }
        if let Some(audit) = &mut self.audit {
            audit.access(self.module, address..address + ty.bytes(), access, writes, self.in_loop);
        }
        Ok((index, offset))
    }

    /// The bytes of a constant global, if the input gives them.
    fn constant(&self, object: usize, offset: i64, ty: Type) -> Option<Datum> {
        let Origin::Global(id) = self.objects.all[object].origin else { return None };
        let global = Some(&self.module.globals[id]).filter(|global| global.constant)?;
        let given = global.initializer.as_ref()?;
        if let Some(relocation) = global.relocations.iter().find(|relocation| relocation.offset as i64 == offset) {
            return Some(Datum::int(
                ty,
                i128::from(*self.globals.get(&relocation.target)?) + i128::from(relocation.addend),
            ));
        }
        let byte = |index| given.get(offset as usize + index).copied().unwrap_or(0);
        Some(self.module.layout.decode(ty, &(0..ty.bytes() as usize).map(byte).collect::<SmallVec<[u8; 16]>>()))
    }

    fn encode(&self, ty: Type, value: &Datum) -> Maybe {
        let mut bytes: SmallVec<[u8; 16]> = smallvec![0; ty.bytes() as usize];
        self.module.layout.encode(ty, value, &mut bytes);
        bytes.into_iter().map(Some).collect()
    }

    fn decode(&self, ty: Type, bytes: &[Option<u8>]) -> Datum {
        let bytes: SmallVec<[u8; 16]> = bytes.iter().map(|byte| byte.unwrap_or(UNREAD)).collect();
        self.module.layout.decode(ty, &bytes)
    }
}

fn read(bytes: &Bytes, address: u64, ty: Type) -> Maybe {
    let mut found: Maybe = smallvec![None; ty.bytes() as usize];
    bytes.read(address, &mut found);
    found
}

impl Environment for World<'_> {
    fn load(&mut self, address: u64, ty: Type, access: Access) -> Result<Datum, Trap> {
        let (object, offset) = self.touch(address, ty, access, false)?;
        let mut found = read(&self.bytes, address, ty);
        if found.contains(&None) {
            let site = self.objects.all[object].site.child(offset as u64);
            let datum = match self.constant(object, offset, ty) {
                Some(datum) => datum,
                None => self.invent(site, ty, Origin::Reached, Some((address, offset)))?,
            };
            let mut fresh = self.encode(ty, &datum);
            for (fresh, found) in fresh.iter_mut().zip(&mut found) {
                (*fresh, *found) = (fresh.filter(|_| found.is_none()), found.or(*fresh));
            }
            self.initial.write(address, &fresh);
            self.bytes.write(address, &fresh);
        }
        Ok(self.decode(ty, &found))
    }

    fn store(&mut self, address: u64, ty: Type, value: &Datum, access: Access) -> Result<(), Trap> {
        self.touch(address, ty, access, true)?;
        let bytes = self.encode(ty, value);
        self.bytes.write(address, &bytes);
        Ok(())
    }

    fn allocate(&mut self, bytes: u64) -> Result<u64, Trap> {
        let object = self.objects.add(InputSite::LOCALS.child(self.locals.len() as u64), Origin::Local, Some(bytes))?;
        self.locals.push(self.objects.address(object));
        Ok(self.objects.address(object))
    }

    fn global_address(&mut self, global: GlobalId) -> u64 {
        let mut wanted = vec![global];
        while let Some(id) = wanted.pop() {
            if !self.globals.contains_key(&id) {
                let added = self.objects.add(
                    InputSite::GLOBALS.child(id.raw().into()),
                    Origin::Global(id),
                    self.module.globals[id].size,
                );
                self.globals.insert(id, added.map_or(0, |object| self.objects.address(object)));
                wanted.extend(self.module.globals[id].relocations.iter().map(|relocation| relocation.target));
            }
        }
        self.globals[&global]
    }

    fn call_unknown(&mut self, name: &str, args: &[Datum], ty: Type) -> Result<Datum, Trap> {
        let site = InputSite::CALLS.child(self.calls.len() as u64);
        let result = if ty.bits() == 0 { Datum::default() } else { self.invent(site, ty, Origin::Reached, None)? };
        self.calls.push(Call { name: name.into(), args: args.to_vec(), result: result.clone() });
        Ok(result)
    }
}

/// The world of the simulator.
pub(super) struct Replay<'a> {
    world: &'a World<'a>,
    objects: Objects,
    pub bytes: Bytes,
    locals: usize,
    /// How many calls it has made.
    pub calls: usize,
}

impl Environment for Replay<'_> {
    fn load(&mut self, address: u64, ty: Type, _: Access) -> Result<Datum, Trap> {
        self.objects.access(address, ty.bytes())?;
        Ok(self.world.decode(ty, &read(&self.bytes, address, ty)))
    }

    fn store(&mut self, address: u64, ty: Type, value: &Datum, _: Access) -> Result<(), Trap> {
        self.objects.access(address, ty.bytes())?;
        self.bytes.write(address, &self.world.encode(ty, value));
        Ok(())
    }

    fn allocate(&mut self, _: u64) -> Result<u64, Trap> {
        self.locals += 1;
        self.world
            .locals
            .get(self.locals - 1)
            .copied()
            .ok_or_else(|| Trap::Unsupported("an allocation that the original does not make".into()))
    }

    fn global_address(&mut self, global: GlobalId) -> u64 {
        self.world.globals.get(&global).copied().unwrap_or(0)
    }

    fn call_unknown(&mut self, name: &str, args: &[Datum], _: Type) -> Result<Datum, Trap> {
        self.calls += 1;
        let same = self.world.calls.get(self.calls - 1).filter(|call| call.name == name && call.args == args);
        same.map(|call| call.result.clone())
            .ok_or_else(|| Trap::Unsupported(format!("a call to `{name}` that the original does not make")))
    }
}
