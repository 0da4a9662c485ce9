//! A copy of one of the homes, and the commands of its README.

use std::{
    cell::RefCell,
    collections::BTreeSet,
    fs,
    ops::Deref,
    thread,
    time::{Duration, UNIX_EPOCH},
};

use handoff_testkit::{Ran, TestHome, repository};

pub struct Example {
    home: TestHome,
    followed: RefCell<BTreeSet<String>>,
}

impl Deref for Example {
    type Target = TestHome;

    fn deref(&self) -> &TestHome {
        &self.home
    }
}

impl Example {
    /// Leaves out whatever someone made by running the home where it lies.
    pub fn copy(name: &str, variables: &[(&str, &str)]) -> Self {
        let own = [
            ("no_proxy", "127.0.0.1"),
            ("GIT_CONFIG_GLOBAL", "/dev/null"),
            ("GIT_AUTHOR_NAME", "Developer"),
            ("GIT_COMMITTER_NAME", "Developer"),
            ("EMAIL", "developer@example.org"),
        ];
        let with = |home: TestHome, (name, value): &(&str, &str)| home.with_variable(name, value);
        let home = own.iter().chain(variables).fold(TestHome::empty(), with);
        let source = repository().join("examples").join(name);
        let ignored = fs::read_to_string(source.join(".gitignore")).expect("each home has one");
        let entries = fs::read_dir(source).expect("the home exists").flatten();
        let kept = entries.filter(|entry| !ignored.lines().any(|line| entry.file_name() == line[1..]));
        let copied = home.command("cp").arg("-r").args(kept.map(|entry| entry.path())).arg(".").status();
        assert!(copied.expect("cp starts").success());
        Self { home, followed: RefCell::default() }
    }

    /// Runs the commands under a heading of the README, up to the first that fails. `$run` is kept for the next.
    #[track_caller]
    pub fn follow(&self, heading: &str) -> Ran {
        let readme = self.read("README.md");
        let section = readme.split("\n## ").find(|section| section.lines().next() == Some(heading));
        let block = section.and_then(|section| section.split_once("```sh\n")?.1.split_once("```"));
        let (commands, _) = block.expect("the README has commands under that heading");
        self.followed.borrow_mut().insert(heading.into());
        if commands.contains("planner plan") {
            wait_for_a_new_slot();
        }
        let script = format!("touch .run; run=$(<.run); trap 'echo \"$run\" >.run' EXIT\n{commands}");
        self.command("bash").args(["-euo", "pipefail", "-c", &script]).output().expect("bash starts").into()
    }

    /// Asserts that the commands under a heading succeed, and that the runs which they report end so.
    #[track_caller]
    pub fn follow_to(&self, heading: &str, verdicts: &[&str]) -> Ran {
        let ran = self.follow(heading);
        let lines = ran.stdout.lines().filter(|line| line.starts_with(r#"{"run":"#));
        let reported =
            Ran { code: None, stdout: lines.collect::<Vec<_>>().join("\n"), stderr: String::new() };
        assert_eq!(ran.code, Some(0), "{ran:#?}");
        assert_eq!(reported.verdicts(), verdicts, "{ran:#?}");
        ran
    }

    #[track_caller]
    pub fn assert_whole_readme_was_followed(&self) {
        assert_eq!(self.followed.borrow().len(), self.read("README.md").matches("```sh\n").count());
    }

    /// The folder that the README's `$run` names.
    pub fn run_folder(&self) -> String {
        self.read(".run").trim().into()
    }

    /// Plans a job outside the README, and returns the run's folder.
    #[track_caller]
    pub fn plan_now(&self, job: &str) -> String {
        wait_for_a_new_slot();
        self.planner(&["plan", job]).is("sealed").line()["run"].as_str().expect("a folder").into()
    }

    /// Runs what a person would do around the home, and returns what it printed.
    #[track_caller]
    pub fn must(&self, script: &str) -> String {
        let ran = self.shell(&format!("set -e\n{script}"));
        assert_eq!(ran.code, Some(0), "{script}: {ran:#?}");
        ran.stdout.trim().into()
    }
}

/// A manual run's slot is the second in which it starts.
pub fn wait_for_a_new_slot() {
    let now = UNIX_EPOCH.elapsed().expect("it is after 1970");
    thread::sleep(Duration::from_secs(now.as_secs() + 1) - now);
}
