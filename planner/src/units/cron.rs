//! Crontab lines that need nothing from a login shell.

use handoff_schemas::text::shell_word;

use super::deployment::{Deployment, ServiceAccount};

const ABOUT: &str = "\
# Handoff's two ticks. Each job's own schedule is in its file.
# Cron mails what went wrong. The executor stays for the minute, to start a run as soon as it is sealed.";

/// With `has_users`, the lines are for /etc/cron.d.
pub fn lines(deployment: &Deployment, has_users: bool) -> String {
    let line = |account: &ServiceAccount, flags: &str| {
        let tick = format!(
            "{} --home {} tick{flags} >/dev/null",
            shell_word(&account.program),
            shell_word(&deployment.home)
        );
        let user = &account.user;
        let folder = &account.secrets;
        let with_secrets = format!(
            "{user} set -a; CREDENTIALS_DIRECTORY={folder}; [ ! -e {folder}/env ] || . {folder}/env; exec {tick}"
        );
        // To cron, a bare % is the end of the line.
        format!("* * * * * {}", if has_users { with_secrets } else { tick }).replace('%', r"\%")
    };
    let settings = if has_users { "\nMAILTO=root\nPATH=/usr/local/bin:/usr/bin:/bin" } else { "" };
    format!(
        "{ABOUT}{settings}\n{}\n{}\n",
        line(&deployment.planner, ""),
        line(&deployment.executor, " --linger 59s")
    )
}
