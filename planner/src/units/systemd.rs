//! A service and a timer for each binary, and a path unit that joins the two.

use handoff_home::RunsFolder;
use handoff_schemas::text::shell_word;

use super::{
    fill,
    site::{Role, Site},
};

const SERVICE: &str = include_str!("../../templates/units/tick.service");
const TIMER: &str = include_str!("../../templates/units/tick.timer");
const PATH: &str = include_str!("../../templates/units/wake.path");
const PLANS: &str = "plan the slots that are due";
const ACTS: &str = "run what is ready";

/// Each file's name and text.
pub fn units(site: &Site) -> [(String, String); 5] {
    let (planner, executor) = (&site.planner, &site.executor);
    let timer = |purpose: &str| fill(TIMER, [("purpose", purpose.to_owned())]);
    let published = site.published_folders.iter().map(|folder| format!("-{folder}"));
    let of_executor: Vec<_> = [site.runs.clone(), site.ledger.clone()].into_iter().chain(published).collect();
    let wake = RunsFolder::new(&site.runs).wake_file().to_string_lossy().replace('%', "%%");
    [
        (
            format!("{}.service", planner.unit),
            service(site, planner, PLANS, std::slice::from_ref(&site.runs)),
        ),
        (format!("{}.timer", planner.unit), timer(PLANS)),
        (format!("{}.service", executor.unit), service(site, executor, ACTS, &of_executor)),
        (format!("{}.timer", executor.unit), timer(ACTS)),
        (format!("{}.path", executor.unit), fill(PATH, [("wake", wake)])),
    ]
}

pub fn start_command(site: &Site) -> String {
    let (planner, executor) = (&site.planner.unit, &site.executor.unit);
    format!(
        "systemctl daemon-reload && systemctl enable --now {planner}.timer {executor}.timer {executor}.path"
    )
}

fn service(site: &Site, role: &Role, purpose: &str, writable: &[String]) -> String {
    let folder = &role.secrets;
    let mut secrets = vec![format!("EnvironmentFile=-{folder}/env")];
    if !role.credentials.is_empty() {
        secrets.push(
            "# With a blank default, a missing credential stops its own job and not the whole unit.".into(),
        );
    }
    for name in &role.credentials {
        secrets
            .extend([format!("LoadCredential={name}:{folder}/{name}"), format!(r"SetCredential={name}:\n")]);
    }
    let read = || role.secret_files.iter().chain([&site.home, &role.program]);
    let needed = || writable.iter().chain(read()).map(|path| path.trim_start_matches('-'));
    let needs = |places: &[&str]| needed().any(|path| places.iter().any(|place| path.starts_with(place)));
    let writable: Vec<_> = writable.iter().map(|path| format!("ReadWritePaths={}", word(path))).collect();
    let values = [
        ("purpose", purpose.to_owned()),
        ("unit", role.unit.clone()),
        ("user", role.user.clone()),
        ("group", site.name.clone()),
        ("program", word(&role.program)),
        ("home", word(&site.home)),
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
