//! For each binary: a service, a timer, and a path unit by which the other wakes it.

use handoff_home::RunsFolder;
use handoff_schemas::text::shell_word;

use super::{
    deployment::{Deployment, ServiceAccount},
    fill,
};

const SERVICE: &str = include_str!("../../templates/units/tick.service");
const TIMER: &str = include_str!("../../templates/units/tick.timer");
const PATH: &str = include_str!("../../templates/units/wake.path");
const PLANNER_PATH: &str = include_str!("../../templates/units/wake-planner.path");
const PLANS: &str = "plan the slots that are due";
const ACTS: &str = "run what is ready";

/// Each file's name and text.
pub fn units(deployment: &Deployment) -> [(String, String); 6] {
    let planner = &deployment.planner;
    let executor = &deployment.executor;
    let timer =
        |purpose: &str, wants: String| fill(TIMER, [("purpose", purpose.to_owned()), ("wants", wants)]);
    let published = deployment.published_folders.iter().map(|folder| format!("-{folder}"));
    let of_executor: Vec<_> =
        [deployment.runs.clone(), deployment.ledger.clone()].into_iter().chain(published).collect();
    let runs = RunsFolder::new(&deployment.runs);
    let wake = |file: std::path::PathBuf| ("wake", file.to_string_lossy().replace('%', "%%"));
    [
        (
            format!("{}.service", planner.unit),
            service(deployment, planner, PLANS, std::slice::from_ref(&deployment.runs)),
        ),
        (format!("{}.timer", planner.unit), timer(PLANS, format!("Wants={}.path\n", planner.unit))),
        (
            format!("{}.path", planner.unit),
            fill(PLANNER_PATH, [wake(runs.planner_wake_file()), ("unit", planner.unit.clone())]),
        ),
        (format!("{}.service", executor.unit), service(deployment, executor, ACTS, &of_executor)),
        (format!("{}.timer", executor.unit), timer(ACTS, String::new())),
        (format!("{}.path", executor.unit), fill(PATH, [wake(runs.wake_file())])),
    ]
}

pub fn start_command(deployment: &Deployment) -> String {
    let planner = &deployment.planner.unit;
    let executor = &deployment.executor.unit;
    format!(
        "systemctl daemon-reload && systemctl enable --now {planner}.timer {executor}.timer {executor}.path"
    )
}

fn service(deployment: &Deployment, account: &ServiceAccount, purpose: &str, writable: &[String]) -> String {
    let folder = &account.secrets;
    let mut secrets = vec![format!("EnvironmentFile=-{folder}/env")];
    if !account.credentials.is_empty() {
        secrets.push(
            "# With a blank default, a missing credential stops its own job and not the whole unit.".into(),
        );
    }
    for name in &account.credentials {
        secrets
            .extend([format!("LoadCredential={name}:{folder}/{name}"), format!(r"SetCredential={name}:\n")]);
    }
    let read = || account.secret_files.iter().chain([&deployment.home, &account.program]);
    let needed = || writable.iter().chain(read()).map(|path| path.trim_start_matches('-'));
    let needs = |places: &[&str]| needed().any(|path| places.iter().any(|place| path.starts_with(place)));
    let writable: Vec<_> = writable.iter().map(|path| format!("ReadWritePaths={}", word(path))).collect();
    let values = [
        ("purpose", purpose.to_owned()),
        ("unit", account.unit.clone()),
        ("user", account.user.clone()),
        ("group", deployment.name.clone()),
        ("program", word(&account.program)),
        ("home", word(&deployment.home)),
        ("secrets", secrets.join("\n")),
        ("writable", writable.join("\n")),
        ("protect_home", if needs(&["/home/", "/root/"]) { "read-only" } else { "yes" }.to_owned()),
        (
            "private_tmp",
            if needs(&["/tmp/", "/var/tmp/"]) { "no\nReadWritePaths=/tmp" } else { "yes" }.to_owned(),
        ),
    ];
    fill(SERVICE, values)
}

fn word(text: &str) -> String {
    if shell_word(text) == text { text.to_owned() } else { format!("\"{}\"", text.replace('%', "%%")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_quoted_only_if_it_must_be() {
        assert_eq!(word("/srv/handoff"), "/srv/handoff");
        assert_eq!(word("/srv/100% sure"), r#""/srv/100%% sure""#);
    }
}
