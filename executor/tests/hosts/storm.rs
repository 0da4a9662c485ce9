//! Eight executors with separate homes race through the same runs, while they are killed and the database is
//! restarted. Effects are counted where they are received. It restarts the server, so it runs alone.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    process::{Child, Command, Stdio},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::{Duration, Instant},
};

use handoff_test_support::{ARTICLE, Database, Reply, Server, TestHome};
use serde_json::{Value, json};

use crate::second_host;

const HOSTS: usize = 8;
const JOBS: usize = 40;
const SLOTS: usize = 25;
/// Kills follow the work rather than the clock, so that a slow machine gets no more of them.
const REQUESTS_A_KILL: usize = 3;
const KILLS_A_RESTART: usize = 50;
const RESTARTS_MIN: usize = 3;
/// Reached only if a run is stuck.
const GIVE_UP_AFTER: Duration = Duration::from_secs(600);

/// The kinds of job, by their number's remainder.
const KINDS: [&str; 3] = ["blind", "keyed", "probed"];

struct Host {
    home: TestHome,
    /// Slot by slot, with the jobs in an order of its own.
    order: Vec<String>,
    executor: Option<Child>,
    /// What it last printed for each run, if that was `published` or `in_doubt`.
    ended: BTreeMap<String, String>,
}

impl Host {
    /// Takes in what its executor printed, if that has ended, and starts another on the runs that are left.
    fn collect_and_restart(&mut self) {
        if self.executor.as_mut().is_some_and(|executor| executor.try_wait().expect("our child").is_none()) {
            return;
        }
        if self.executor.take().is_some() {
            for line in
                self.home.read("out").lines().filter_map(|line| serde_json::from_str::<Value>(line).ok())
            {
                let (run, status) =
                    (line["run"].as_str().expect("a run"), line["status"].as_str().expect("a status"));
                assert!(["published", "in_doubt", "deferred"].contains(&status), "{line}");
                // With the database away, any class may be in doubt for a while.
                if status == "published" || (status == "in_doubt" && run.contains("/blind")) {
                    self.ended.insert(run.into(), status.into());
                }
            }
        }
        let left = self.order.iter().filter(|run| !self.ended.contains_key(*run));
        let lines: String =
            left.map(|run| json!({ "run": run, "status": "sealed" }).to_string() + "\n").collect();
        if !lines.is_empty() {
            self.home.write("in", lines);
            let mut command = self.home.command("executor");
            command.args(["run", "-"]).stderr(Stdio::null());
            command.stdin(File::open(self.home.path("in")).expect("just written"));
            command.stdout(File::create(self.home.path("out")).expect("the home is writable"));
            self.executor = Some(command.spawn().expect("the executor starts"));
        }
    }

    fn kill(&mut self) -> bool {
        self.executor
            .as_mut()
            .is_some_and(|child| child.try_wait().is_ok_and(|end| end.is_none()) && child.kill().is_ok())
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Seals every run, and returns them oldest first.
fn seal_all(home: &TestHome, server: &Server) -> Vec<String> {
    let effect = format!("{}/$HANDOFF_JOB-$HANDOFF_RUN", home.path("effects").display());
    fs::create_dir(home.path("effects")).expect("the home is writable");
    let webhook = format!("kind = 'webhook'\nurl = '{}'", server.url);
    let jobs: Vec<_> = (0..JOBS).map(|number| format!("{}-{number}", KINDS[number % KINDS.len()])).collect();
    for job in &jobs {
        let destination = match job.split('-').next() {
            Some("blind") => webhook.clone(),
            Some("keyed") => format!("{webhook}\nidempotent = true\nlands_within = '50ms'"),
            _ => format!(
                "kind = 'command'\nargv = ['sh', '-c', 'sleep 0.02; echo >>{effect}; sleep 0.02']\n\
                 probe = ['sh', '-c', 'test -s {effect}']\nlands_within = '50ms'"
            ),
        };
        let start =
            "prompt = 'Write.'\nreview = 'none'\ncatch_up = 'all'\nartifacts.article.kind = 'article'";
        home.write(
            &format!("jobs/{job}.toml"),
            format!("{start}\n[destinations.to]\n{destination}\ntimeout = '2s'"),
        );
    }
    let content = json!({ "title": "This week", "language": "en", "outline": ["## New", "## Fixed"] });
    home.draft(&json!({ "action": "act", "content": { "article": content } }), &[("article", ARTICLE)]);
    let seal = |job: &String, day: usize| {
        let sealed =
            home.planner(&["seal", job, "--from", "draft", "--slot", &format!("2027-01-{day:02}T07:00:00Z")]);
        sealed.assert_status("sealed").json_line()["run"].as_str().expect("a run").to_owned()
    };
    let mut runs: Vec<_> = thread::scope(|scope| {
        let of_job = |job| scope.spawn(move || (1..=SLOTS).map(|day| seal(job, day)).collect::<Vec<_>>());
        let sealers: Vec<_> = jobs.iter().map(of_job).collect();
        sealers.into_iter().flat_map(|sealer| sealer.join().expect("every run is sealed")).collect()
    });
    runs.sort_by_key(|run| run.rsplit('/').next().map(str::to_owned));
    runs
}

/// How many times each run has taken effect, by the receivers' own count.
fn effects(home: &TestHome, server: &Server, runs: &[String]) -> BTreeMap<String, usize> {
    server.drain();
    let mut counts: BTreeMap<_, _> = runs.iter().map(|run| (run.clone(), 0)).collect();
    let mut seen = BTreeSet::new();
    for request in server.requests() {
        let body = request.json();
        let run =
            format!("runs/{}/{}", body["job"].as_str().expect("a job"), body["run"].as_str().expect("a run"));
        // A keyed receiver drops a repeat only if it has the same key and the same bytes.
        let is_new = seen.insert((request.header("idempotency-key").map(str::to_owned), request.body));
        *counts.entry(run.clone()).or_default() += usize::from(is_new || run.contains("/blind"));
    }
    for (run, count) in counts.iter_mut().filter(|(run, _)| run.contains("/probed")) {
        let file = home.path("effects").join(run.trim_start_matches("runs/").replace('/', "-"));
        *count = fs::read(file).unwrap_or_default().len();
    }
    counts
}

fn restart_database(mode: &str) {
    let restarted = Command::new(Database::file("pg_ctl")).args(["restart", "--mode", mode]).status();
    assert!(restarted.is_ok_and(|status| status.success()));
}

#[test]
#[ignore = "needs PostgreSQL to itself"]
fn eight_hosts_with_kills_and_restarts_repeat_nothing_and_lose_nothing() {
    let seed = std::env::var("HANDOFF_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    println!("HANDOFF_TEST_SEED={seed}");
    let (mut random, database, origin) =
        (fastrand::Rng::with_seed(seed), Database::create(), TestHome::empty());
    let requests = Arc::new(AtomicUsize::new(0));
    let counted = requests.clone();
    let server = Server::start(move |_| {
        counted.fetch_add(1, SeqCst);
        thread::sleep(Duration::from_millis(20));
        Reply::text(200, "")
    });
    let runs = seal_all(&origin, &server);
    let new_host = |_| {
        let mut order = runs.clone();
        order.chunks_mut(JOBS).for_each(|slot| random.shuffle(slot));
        Host { home: second_host(&database, &origin), order, executor: None, ended: BTreeMap::new() }
    };
    let mut hosts: Vec<_> = (0..HOSTS).map(new_host).collect();

    let (began, mut kills, mut restarts) = (Instant::now(), 0, 0);
    while hosts.iter().any(|host| host.ended.len() < runs.len()) {
        assert!(began.elapsed() < GIVE_UP_AFTER, "some runs never ended");
        hosts.iter_mut().for_each(Host::collect_and_restart);
        thread::sleep(Duration::from_millis(10));
        if requests.load(SeqCst) > kills * REQUESTS_A_KILL && hosts[random.usize(..HOSTS)].kill() {
            kills += 1;
            if kills % KILLS_A_RESTART == 0 {
                // `immediate` is a crash: the server comes back by replaying its log.
                restart_database(["immediate", "fast"][restarts % 2]);
                restarts += 1;
            }
        }
    }

    let counts = effects(&origin, &server, &runs);
    assert_eq!(counts.len(), JOBS * SLOTS);
    let mut doubts = BTreeSet::new();
    for (run, status) in hosts.iter().flat_map(|host| &host.ended) {
        assert!(counts[run] <= 1, "{run} took effect {} times", counts[run]);
        assert!(status != "published" || counts[run] == 1, "{run} is called published, and never arrived");
        doubts.extend((status == "in_doubt").then_some(run));
    }
    for run in &doubts {
        let answer = if counts[*run] == 1 { "--done" } else { "--not-done" };
        assert_eq!(hosts[0].home.executor(&["resolve", run, "--step", "to", answer]).code, Some(0));
        hosts[1].home.executor(&["run", run]).assert_status("published");
    }
    assert!(effects(&origin, &server, &runs).values().all(|count| *count == 1));

    let tally = database.sql(
        "SELECT count(DISTINCT sender_host), count(*) FILTER (WHERE next NOT LIKE '%\"type\":\"outcome\"%')
         FROM (SELECT job || sender AS sender_host, sender, lead(line) OVER (PARTITION BY job, slot ORDER BY seq) AS next
               FROM handoff_records) AS lines WHERE sender IS NOT NULL",
    );
    let [lease_policy, cut_short] =
        [0, 1].map(|column| tally.trim().split('|').nth(column).unwrap().parse::<usize>().unwrap());
    println!(
        "{} runs, {kills} kills, {restarts} restarts, {cut_short} sends cut short, {} blind steps in doubt, \
         {:.1} hosts a job: 0 duplicates, 0 unreported losses",
        runs.len(),
        doubts.len(),
        lease_policy as f64 / JOBS as f64
    );
    assert!(
        restarts >= RESTARTS_MIN && cut_short > 0 && lease_policy > JOBS,
        "the storm was too mild to show anything"
    );
}
