//! What only a real terminal shows.

use crate::project::Project;

#[test]
fn the_progress_line_fits_a_narrow_terminal() {
    let project = Project::new();
    let step = format!(
        "[[step]]\nname = '{}'\ndriver = 'script'\nrun = 'sleep 1; touch $PREFIX/a'\n",
        "龙".repeat(40)
    );
    project.port("p", &format!("{step}[[output]]\npath = 'a'\nkind = 'data'\n"));
    let screen = project.sh(
        r#"TERM=xterm script -qec 'stty cols 40; "$LOONGSMITH" build ./p --workspace work' log </dev/null"#,
    );
    let drawn: Vec<_> =
        screen.split("\r\x1b[K").filter(|line| line.contains('龙') && !line.contains('\n')).collect();
    let width = |line: &str| line.chars().count() + line.matches('龙').count();
    assert!(
        !drawn.is_empty() && drawn.iter().all(|line| width(line) < 40 && line.ends_with(" s")),
        "{screen:?}"
    );
}
