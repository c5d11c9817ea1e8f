//! Libraries export their kernels along with their interface. A kernel is its callers' to guard.

use std::collections::BTreeSet;

use loongsmith_target::Feature;
use rayon::prelude::*;

use crate::{
    image::Root,
    links::Callers,
    map::{Group, Map},
    proof::{Proof, Prover, doubt::Doubt, path::PathStart, survey::Survey},
    witness,
};

/// The functions that one thread judges together. It is fixed, so that results do not depend on the number of cores.
const BATCH: usize = 4096;
/// Each round finds the exported functions that call those of the last.
const MAX_ROUNDS: usize = 6;

pub struct Proofs {
    /// One for each group of the feature.
    pub each: Vec<Proof>,
    /// The exported functions that were left to their callers.
    pub kernels: BTreeSet<u64>,
}

impl Proofs {
    pub fn of(map: &Map, survey: &Survey, feature: Feature, callers: Callers) -> Self {
        let judge = |groups: &[Group], kernels: &BTreeSet<u64>| -> Vec<Proof> {
            let judge = |batch: &[Group]| {
                let mut prover = Prover::new(map, survey, feature).without_roots(kernels);
                batch.iter().map(|group| prover.judge(group)).collect::<Vec<_>>()
            };
            groups.par_chunks(BATCH).flat_map_iter(judge).collect()
        };
        let kernel_of = |proof: &Proof| {
            let Proof::Fails { origin: PathStart::Root(Root::Export), path } = proof else { return None };
            let function = map.function(map.function_at(*path.first()?)?);
            (callers != Callers::Unknown || survey.may_be_kernel(map, path)).then_some(function)
        };

        let (groups, mut kernels) = (map.groups_of(feature), BTreeSet::new());
        let mut each = judge(groups, &kernels);
        for round in 0..=MAX_ROUNDS {
            let open: Vec<_> = (0..each.len()).filter_map(|it| Some((it, kernel_of(&each[it])?))).collect();
            if open.is_empty() {
                break;
            }
            let exports = open.iter().flat_map(|(_, it)| survey.exports_in(map, it.range.clone()));
            kernels.extend(exports.map(|export| export.address));
            let again = judge(&Vec::from_iter(open.iter().map(|&(index, _)| groups[index])), &kernels);
            for ((index, kernel), proof) in open.into_iter().zip(again) {
                let doubt = match proof {
                    Proof::Fits(_) if callers == Callers::Checked => None,
                    Proof::Fits(_) if callers == Callers::Doubtful => Some(Doubt::Caller),
                    Proof::Fits(_) => Some(Doubt::Kernel),
                    _ => (round == MAX_ROUNDS && kernel_of(&proof).is_some()).then_some(Doubt::TooMany),
                };
                let (site, at) = (groups[index].first, kernel.range.start);
                each[index] = doubt.map_or(proof, |doubt| Proof::Unproven { site, at, doubt });
            }
        }
        let can_change =
            survey.has_cpu_check && !each.iter().any(|proof| matches!(proof, Proof::Fails { .. }));
        if let Some(path) = can_change.then(|| witness::run(&map.image, feature)).flatten()
            && let Some(index) = groups
                .iter()
                .position(|it| path.last().is_some_and(|pc| map.function(it.function).range.contains(pc)))
        {
            each[index] = Proof::Fails { origin: PathStart::Witness, path };
        }
        Self { each, kernels }
    }
}
