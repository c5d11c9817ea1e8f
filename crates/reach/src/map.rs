//! A map of the code that holds for every CPU: which words are instructions, how they group into functions, and
//! what each function refers to.

mod arguments;
mod discover;
mod entries;
pub mod function;
mod kind;
pub mod marks;
mod refs;
mod skim;
pub mod steps;
mod tables;
pub mod totals;
mod tracker;

use std::sync::OnceLock;

use loongsmith_elf::Error;
use loongsmith_target::{Feature, Opcode};
use rayon::prelude::*;

use crate::{
    binary::Binary,
    image::Image,
    map::{
        function::{Function, FunctionId},
        marks::{Mark, Marks},
        totals::{References, Steps},
    },
    ranges::containing,
    sweep,
    unwind::{Landing, Unwind},
};

/// The instructions of one feature in one function.
#[derive(Debug, Clone, Copy)]
pub struct Group {
    pub function: FunctionId,
    pub feature: Feature,
    pub first: u64,
    pub count: u64,
}

pub struct Map<'a> {
    pub image: Image<'a>,
    pub marks: Marks,
    /// Sorted and disjoint. Every instruction is in one.
    pub functions: Vec<Function<'a>>,
    pub unwind: Unwind,
    /// Sorted by feature, then by function.
    pub groups: Vec<Group>,
    references: OnceLock<References>,
    /// Indexes into the image's slots.
    slots_by_target: OnceLock<Vec<u32>>,
    root_addresses: OnceLock<Vec<u64>>,
    steps: OnceLock<Steps>,
}

impl<'a> Map<'a> {
    /// `for_proof` says that the steps will be needed, which another thread can find meanwhile.
    pub fn build(elf: &Binary<'a>, for_proof: bool) -> Result<Self, Error> {
        let image = Image::load(elf)?;
        let (discovered, steps) = rayon::join(
            || Unwind::read(&image).map(|unwind| (discover::discover(&image, &unwind), unwind)),
            || for_proof.then(|| Steps::of(&image)),
        );
        let ((marks, functions), unwind) = discovered?;
        let mut map = Self {
            image,
            marks,
            functions,
            unwind,
            groups: Vec::new(),
            references: OnceLock::new(),
            slots_by_target: OnceLock::new(),
            root_addresses: OnceLock::new(),
            steps: steps.map_or_else(OnceLock::new, OnceLock::from),
        };
        map.collect_groups();
        Ok(map)
    }

    fn collect_groups(&mut self) {
        let of_function = |function: FunctionId| {
            let mut groups: Vec<Group> = Vec::new();
            self.each_site(function, |first, opcode| {
                for feature in opcode.needs.iter() {
                    match groups.iter_mut().find(|group| group.feature == feature) {
                        Some(group) => group.count += 1,
                        None => groups.push(Group { function, feature, first, count: 1 }),
                    }
                }
            });
            groups
        };
        let functions = (0..self.functions.len() as FunctionId).into_par_iter().with_min_len(512);
        let mut groups: Vec<_> = functions.flat_map_iter(of_function).collect();
        groups.sort_by_key(|group| group.feature);
        self.groups = groups;
    }

    /// Calls `found` for each instruction of a function that needs a feature.
    pub fn each_site(&self, function: FunctionId, mut found: impl FnMut(u64, &'static Opcode)) {
        let function = self.function(function);
        let words = &self.image.words_from(function.range.start)[..function.len() as usize];
        sweep::each_optional(words.as_flattened(), |offset, opcode| {
            let address = function.range.start + offset as u64;
            if !opcode.needs.is_empty() && self.marks.has(address, Mark::Code) {
                found(address, opcode);
            }
        });
    }

    pub fn groups_of(&self, feature: Feature) -> &[Group] {
        let groups = &self.groups[self.groups.partition_point(|group| group.feature < feature)..];
        &groups[..groups.partition_point(|group| group.feature == feature)]
    }

    pub fn function(&self, id: FunctionId) -> &Function<'a> {
        &self.functions[id as usize]
    }

    pub fn function_at(&self, address: u64) -> Option<FunctionId> {
        let index =
            self.functions.partition_point(|function| function.range.start <= address).checked_sub(1)?;
        (address < self.functions[index].range.end).then_some(index as FunctionId)
    }

    /// The function of an instruction; `None` for data.
    pub fn code_at(&self, address: u64) -> Option<FunctionId> {
        if self.marks.has(address, Mark::Code) { self.function_at(address) } else { None }
    }

    /// Where an exception from the instruction at `address` continues.
    pub fn landing_at(&self, address: u64) -> Option<&Landing> {
        containing(&self.unwind.landings, address, |landing| landing.range.clone())
    }
}
