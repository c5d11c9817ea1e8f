//! GPU images in text and HTML.

use loongsmith_report::{
    counted, grouped,
    html::{Cell, Page},
    one_line,
};

use crate::{
    file_report::FileReport,
    gpu::image::{GpuForm, GpuImage},
};

const MAX_ROWS: usize = 2000;

impl GpuImage {
    fn target(&self) -> String {
        [std::slice::from_ref(&self.gpu), &self.features].concat().join(":")
    }

    fn version(&self) -> String {
        match (self.form, self.code_object_version) {
            (GpuForm::Bitcode, _) => "bitcode".to_owned(),
            (_, Some(version)) => format!("code object version {version}"),
            (_, None) => "not for the HSA runtime".to_owned(),
        }
    }
}

/// The lines under a file's name: at most `max` images, and as many kernels of each.
pub fn lines(file: &FileReport, max: usize) -> String {
    let more = |total: usize, indent: &str, noun: &str| match total.saturating_sub(max) {
        0 => String::new(),
        left => format!("{indent}({} not listed; `--verbose` shows all)\n", counted(left as u64, noun)),
    };
    let mut text = String::new();
    for image in file.gpu_images.iter().take(max) {
        text += &format!("          GPU image: {}, {}\n", one_line(&image.target()), image.version());
        for kernel in image.kernels.iter().take(max) {
            text += &format!(
                "            `{}`: {} of arguments, {} implicit\n",
                one_line(&kernel.name),
                counted(kernel.argument_bytes, "byte"),
                grouped(kernel.implicit_bytes)
            );
        }
        text += &more(image.kernels.len(), "            ", "kernel");
    }
    text + &more(file.gpu_images.len(), "          ", "GPU image")
}

pub fn section(page: &mut Page, files: &[&FileReport]) {
    let images = files.iter().flat_map(|file| file.gpu_images.iter().map(move |image| (file, image)));
    let rows = images.flat_map(|(file, image)| {
        let kernels = image.kernels.iter().map(Some).chain(image.kernels.is_empty().then_some(None));
        kernels.map(move |kernel| (file, image, kernel))
    });
    let total = rows.clone().count();
    if total == 0 {
        return;
    }
    page.heading("GPU images");
    let head = ["File", "GPU", "Form", "Kernel"].map(Cell::text).into_iter();
    let head: Vec<_> = head.chain(["Argument bytes", "Explicit", "Implicit"].map(Cell::number)).collect();
    let rows = rows.take(MAX_ROWS).map(|(file, image, kernel)| {
        let sizes = kernel.map(|it| [it.argument_bytes, it.explicit_bytes, it.implicit_bytes].map(grouped));
        let name = Cell::name(kernel.map_or("", |kernel| &kernel.name));
        let start = [Cell::name(&file.path), Cell::text(image.target()), Cell::text(image.version()), name];
        start.into_iter().chain(sizes.unwrap_or_default().map(Cell::number)).collect()
    });
    page.table(&head, rows);
    page.left_out(total, MAX_ROWS, "row");
}
