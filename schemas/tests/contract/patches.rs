//! A patch means the same to git as it does to Handoff.

use handoff_schemas::patch::{self, FileChange};
use handoff_test_support::TestHome;

/// Few enough that lines repeat, and some look like a patch's own.
const LINES: [&str; 10] = [
    "a\n",
    "b\n",
    "c\r\n",
    "\n",
    "-- a/f\n",
    "++ b/f\n",
    "@@ -1 +1 @@\n",
    "\\ No newline\n",
    "é\rx\n",
    " \n",
];

fn file(random: &mut fastrand::Rng) -> Vec<&'static str> {
    (0..random.usize(..30)).map(|_| LINES[random.usize(..LINES.len())]).collect()
}

fn pair(seed: u64) -> (String, String) {
    let mut random = fastrand::Rng::with_seed(seed);
    let old = file(&mut random);
    let mut new = old.clone();
    for _ in 0..random.usize(1..4) {
        let start = random.usize(..=new.len());
        let end = random.usize(start..=new.len().min(start + 3));
        new.splice(start..end, file(&mut random).into_iter().take(3));
    }
    let mut ended = |lines: Vec<&str>| lines.concat() + if random.u8(..4) == 0 { "end" } else { "" };
    (ended(old), ended(new))
}

#[test]
fn git_applies_what_is_written_and_what_git_writes_is_applied() {
    let home = TestHome::empty().with_variable("GIT_CONFIG_GLOBAL", "/dev/null");
    let cases: Vec<_> =
        (0..500).map(|seed| (seed.to_string(), pair(seed))).filter(|(_, (old, new))| old != new).collect();
    cases.iter().for_each(|(path, (old, _))| home.write(&format!("work/{path}"), old));
    let changes: Vec<_> =
        cases.iter().map(|(path, (old, new))| FileChange { path, old, new: new.clone() }).collect();
    home.write("ours", patch::write(&changes));
    home.shell(
        "cd work && git init -q && git add . && git apply --whitespace=nowarn ../ours && git diff >../gits",
    )
    .assert_silent();

    let texts = [home.read("ours"), home.read("gits")];
    let patches = texts.each_ref().map(|text| patch::parse(text).unwrap());
    for (seed, (old, new)) in &cases {
        assert_eq!(&home.read(&format!("work/{seed}")), new, "seed {seed}");
        for files in &patches {
            let own = files.iter().find(|file| file.path == seed).unwrap();
            assert_eq!(own.apply(old).as_ref(), Ok(new), "seed {seed}");
        }
    }
}

#[test]
fn a_damaged_patch_is_refused_or_applied_and_never_panics() {
    let mut refused = 0;
    for seed in 0..2000 {
        let (old, new) = pair(seed);
        let mut text: Vec<_> = patch::write(&[FileChange { path: "f", old: &old, new }]).chars().collect();
        let mut random = fastrand::Rng::with_seed(seed);
        let place = random.usize(..text.len());
        text[place] = random.choice(['0', '9', '-', '+', ' ', '@', '\n', '\\', 'é']).unwrap();
        let text: String = text.into_iter().collect();
        refused += usize::from(patch::parse(&text).and_then(|files| files[0].apply(&old)).is_err());
    }
    assert!((1..2000).contains(&refused), "{refused}");
}
