//! The report as one HTML page: files by chip and by distribution, findings, features by function.

use std::cmp::Reverse;

use loongsmith_elf::FileKind;
use loongsmith_report::{
    Tone, Verdict, counted, grouped,
    html::{Cell, Page},
};
use loongsmith_target::{DISTRIBUTIONS, Feature, MODELS, System};

use crate::{
    file_report::{FileReport, Models},
    report::Report,
};

/// Bounds that keep the page quick to open. The JSON report has everything.
const MAX_FILES: usize = 5000;
const MAX_FUNCTIONS: usize = 500;
const MAX_ALIKE: usize = 200;
const OPEN_ALIKE: usize = 3;
/// With more files than this, those that fit are folded away, so that the findings are not pushed out of sight.
const OPEN_FILES: usize = 20;

impl Report {
    /// A self-contained page. Audit with `all_functions` to have it list the target's own features by function too.
    pub fn html(&self) -> String {
        let mut page = Page::new(self.verdict.into(), self.verdict.name(), &self.headline());
        self.baseline_sentence().iter().for_each(|sentence| page.paragraph(sentence));
        page.paragraph(&format!("Features of {}: {}.", self.target.name, self.target.features));
        if self.elf_files().next().is_some() {
            page.paragraph(&format!("The code runs on: {}.", self.models.sentence()));
        }
        page.list(&self.not_checked.iter().map(|what| format!("Not checked: {what}")).collect::<Vec<_>>());
        let mut files: Vec<_> = self.files.iter().collect();
        files.sort_by_key(|file| Reverse(file.verdict));
        self.models_table(&mut page, &files);
        self.findings_section(&mut page);
        crate::render::gpu::section(&mut page, &files);
        functions_section(&mut page, &files);
        page.finish()
    }

    fn models_table(&self, page: &mut Page, files: &[&FileReport]) {
        if files.is_empty() {
            return;
        }
        page.heading("Files by CPU model and distribution");
        page.paragraph("The verdict covers every rule. A model's column tells only whether it can run the file's instructions; ? is unproven.");
        page.paragraph("A distribution's column tells whether its loader, C library and C++ runtime are known to do; other libraries are taken to be installed.");
        let head = ["File", "Verdict"].map(Cell::text).into_iter();
        let head = head.chain(MODELS.iter().map(|model| Cell::upright(model.name)));
        let head = head.chain(DISTRIBUTIONS.iter().map(|distribution| Cell::upright(distribution.title)));
        let head: Vec<_> = head.chain(["World", "Instructions"].map(Cell::text)).collect();
        let row = |file: &&FileReport| {
            let world = match file.world {
                Some(world) => world.name(),
                None if file.both_worlds => "both",
                None if file.is_loongarch64() => "unknown",
                None => "",
            };
            let code = match &file.architecture {
                Some(foreign) if !file.is_loongarch64() => foreign.clone(),
                _ => file.counts(),
            };

            let start = [Cell::name(&file.path), verdict_cell(file.verdict)];
            let models = model_cells(file.has_code().then_some(&file.models));
            start
                .into_iter()
                .chain(models)
                .chain(distribution_cells(file))
                .chain([Cell::text(world), Cell::text(code)])
                .collect()
        };
        let shown = &files[..files.len().min(MAX_FILES)];
        let (open, folded) = match shown.partition_point(|file| file.verdict != Verdict::Fits) {
            faulty if faulty > 0 && shown.len() > OPEN_FILES => shown.split_at(faulty),
            _ => shown.split_at(shown.len().min(OPEN_FILES)),
        };
        page.table(&head, open.iter().map(row));
        if !folded.is_empty() {
            let summary = format!("{}, with no fault", counted(folded.len() as u64, "more file"));
            page.folded(&summary, false, |page| page.table(&head, folded.iter().map(row)));
        }
        page.left_out(files.len(), MAX_FILES, "file");
    }

    fn findings_section(&self, page: &mut Page) {
        let groups = self.findings_by_message();
        if !groups.is_empty() {
            page.heading("Findings");
        }
        for alike in groups {
            let (open, rest) = alike.split_at(alike.len().min(OPEN_ALIKE));
            open.iter().for_each(|finding| page.finding(finding));
            if !rest.is_empty() {
                page.folded(&format!("{} more like that", grouped(rest.len() as u64)), false, |page| {
                    rest.iter().take(MAX_ALIKE).for_each(|finding| page.finding(finding));
                    page.left_out(rest.len(), MAX_ALIKE, "finding");
                });
            }
        }
    }
}

fn functions_section(page: &mut Page, files: &[&FileReport]) {
    let files: Vec<_> = files.iter().take(MAX_FILES).filter(|file| !file.functions.is_empty()).collect();
    if !files.is_empty() {
        page.heading("Features by function");
    }
    for file in &files {
        let listed = |feature: &Feature| {
            file.functions.iter().any(|function| function.instructions.contains_key(feature))
        };
        let features: Vec<_> = file.used().iter().filter(listed).collect();
        let mut functions: Vec<_> = file.functions.iter().collect();
        functions
            .sort_by_key(|f| Reverse((f.verdict, f.allowed.is_some(), f.instructions.values().sum::<u64>())));
        let head = [Cell::text("Function"), Cell::number("Address"), Cell::text("Verdict")].into_iter();
        let head: Vec<_> = head.chain(features.iter().map(|feature| Cell::number(feature.name()))).collect();
        let rows = functions.iter().take(MAX_FUNCTIONS).map(|function| {
            let verdict = match function.allowed {
                Some(_) => Cell::mark(Tone::Neutral, "allowed"),
                None => verdict_cell(function.verdict),
            };
            let count = |feature| {
                Cell::number(function.instructions.get(feature).copied().map(grouped).unwrap_or_default())
            };
            let start =
                [Cell::name(&function.name), Cell::number(format!("{:#x}", function.address)), verdict];
            start.into_iter().chain(features.iter().map(count)).collect()
        });
        let open = files.len() == 1 || (file.verdict != Verdict::Fits && functions.len() <= 20);
        page.folded(
            &format!("{} ({})", file.path, counted(functions.len() as u64, "function")),
            open,
            |page| {
                page.table(&head, rows);
                page.left_out(functions.len(), MAX_FUNCTIONS, "function");
            },
        );
    }
}

fn verdict_cell(verdict: Verdict) -> Cell {
    Cell::mark(verdict.into(), verdict.name())
}

fn model_cells(models: Option<&Models>) -> impl Iterator<Item = Cell> {
    MODELS.iter().map(move |model| match models.map(|models| models.verdict(model.name)) {
        Some(Verdict::Fits) => Cell::mark(Tone::Good, "yes"),
        Some(Verdict::Unproven) => Cell::mark(Tone::Doubtful, "?"),
        Some(Verdict::Fails) => Cell::mark(Tone::Bad, "no"),
        None => Cell::text(""),
    })
}

fn distribution_cells(file: &FileReport) -> impl Iterator<Item = Cell> {
    DISTRIBUTIONS.iter().map(move |distribution| {
        if file.starts_on.iter().any(|name| name == distribution.name) {
            Cell::mark(Tone::Good, "yes")
        } else if !file.is_loongarch64() || file.kind == FileKind::Object {
            Cell::text("")
        } else if file.world.is_none()
            || file.world == Some(distribution.system.world())
                && file.needs.glibc <= distribution.glibc
                && distribution.system == System::Glibc236
        {
            // Its C++ runtime may well be newer than the system's oldest.
            Cell::mark(Tone::Doubtful, "?")
        } else {
            Cell::mark(Tone::Bad, "no")
        }
    })
}
