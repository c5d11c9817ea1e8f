//! The document of `run --count`.

use std::{cmp::Reverse, collections::BTreeMap};

use loongsmith_base::Result;
use loongsmith_machine::Counter;
use loongsmith_report::Problem;
use serde::Serialize;

#[derive(Serialize)]
pub struct InstructionCounts {
    instructions: u64,
    /// Most instructions first.
    functions: Vec<FunctionCount>,
}

#[derive(Serialize)]
struct FunctionCount {
    name: String,
    instructions: u64,
}

impl InstructionCounts {
    pub fn read(counter: &Counter) -> Result<Self> {
        let (mut total, mut by_name) = (0_u64, BTreeMap::<String, u64>::new());
        for (symbol, count) in counter.read()? {
            let sum = by_name.entry(loongsmith_reach::demangle(symbol.as_bytes())).or_default();
            (*sum, total) = (sum.saturating_add(count), total.saturating_add(count));
        }
        if total == 0 {
            return Err(Problem::new(
                "no LoongArch program ran on the emulator, so there is nothing to count",
            )
            .help("name the LoongArch program itself, or start it through `$RUNNER`"));
        }
        let mut functions: Vec<_> =
            by_name.into_iter().map(|(name, instructions)| FunctionCount { name, instructions }).collect();
        functions.sort_by_key(|function| Reverse(function.instructions));
        Ok(Self { instructions: total, functions })
    }
}
