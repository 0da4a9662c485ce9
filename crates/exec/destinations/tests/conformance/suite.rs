//! What every destination promises. Each case counts the effects at the receiver.

use std::io::{BufRead, BufReader};

use chrono::{DateTime, Utc};
use handoff_test_support::standins::{Fault, Receiver, Sends};
use handoff_test_support::{CommandOutput, RUN, wait_until};

use crate::fixture::DestinationFixture;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RecoveryStrategy {
    Keyed,
    Searchable,
    Blind,
}

/// How much a destination can learn from an answer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reads {
    /// A service's receipt, its errors, and how long it asks to be left alone.
    Everything,
    /// As `Everything`, but the service names no wait.
    NoWait,
    /// As `Everything`, but any 2xx is a receipt.
    NoReceipt,
    /// A command's exit code, where every failure is a doubt.
    OnlySuccess,
}

#[derive(Clone, Copy)]
pub struct DestinationUnderTest {
    pub receiver: fn() -> Receiver,
    pub class: RecoveryStrategy,
    pub reads: Reads,
}

impl DestinationUnderTest {
    fn fixture_landing_within(self, period: &str) -> DestinationFixture {
        let receiver = (self.receiver)();
        let has_the_key = self.class != RecoveryStrategy::Blind && !receiver.url.is_empty();
        DestinationFixture::sealed(
            receiver,
            &if has_the_key { format!("lands_within = '{period}'") } else { String::new() },
        )
    }

    fn fixture(self) -> DestinationFixture {
        self.fixture_landing_within("10ms")
    }

    fn after(self, fault: Fault) -> (DestinationFixture, CommandOutput) {
        let fixture = self.fixture();
        fixture.receiver.gate.arm(fault);
        let output = fixture.run();
        assert!(fixture.receiver.gate.has_fired(), "{output:#?}");
        (fixture, output)
    }

    /// After a doubt, a blind destination stops with the effects that there are. Any other ends with one.
    #[track_caller]
    fn settles(self, fixture: &DestinationFixture, effects_so_far: usize) {
        let is_blind = self.class == RecoveryStrategy::Blind;
        for _ in 0..2 {
            fixture.run_to_the_end().assert_status(if is_blind { "in_doubt" } else { "published" });
        }
        fixture.assert_effects(if is_blind { effects_so_far } else { 1 });
    }

    pub fn success(self) {
        let fixture = self.fixture();
        let check = fixture.home.executor(&["check"]);
        assert_eq!(check.code, Some(0), "{check:#?}");
        let dry_run = fixture.home.executor(&["run", RUN, "--dry-run"]).assert_status("sealed");
        fixture.assert_effects(0);

        let output = fixture.run().assert_status("published");
        assert_eq!(fixture.run().assert_status("published").json_line(), output.json_line());
        let effect = fixture.effect().to_string();
        let sent = if let Sends::Word(word) = fixture.receiver.sends { word } else { &fixture.receiver.mark };
        assert!(effect.contains(sent) && dry_run.stderr.contains(sent), "{effect}\n{dry_run:#?}");
        keeps_the_secret(&fixture, &[check, dry_run, output]);
    }

    pub fn refusal(self) {
        let (fixture, output) = self.after(Fault::Refusal);
        fixture.assert_effects(0);
        if self.reads == Reads::OnlySuccess {
            return self.settles(&fixture, 0);
        }
        output.assert_status("failed send_failed");
        fixture.run().assert_status("failed send_failed");
        fixture.assert_effects(0);
    }

    pub fn rate_limit(self) {
        let (fixture, output) = self.after(Fault::RateLimit);
        fixture.assert_effects(0);
        match self.reads {
            Reads::OnlySuccess => self.settles(&fixture, 0),
            Reads::NoWait => {
                assert!(
                    output.status().starts_with("deferred") && output.stderr.contains("was not sent"),
                    "{output:#?}"
                );
                fixture.run().assert_status("published");
                fixture.assert_effects(1);
            }
            Reads::Everything | Reads::NoReceipt => {
                output.assert_status("deferred rate_limited");
                let again = fixture
                    .run()
                    .assert_status("deferred rate_limited")
                    .assert_stderr_contains("no retry before ")
                    .stderr;
                let until = again.split("no retry before ").nth(1).and_then(|rest| rest.split('.').next());
                let until: DateTime<Utc> = until.and_then(|time| time.parse().ok()).expect("a time");
                assert!((50..=60).contains(&(until - Utc::now()).num_minutes()), "{again}");
                fixture.assert_effects(0);
            }
        }
    }

    pub fn expired_token(self) {
        let fixture = self.fixture();
        fixture.home.write("token", format!("{}x", fixture.receiver.token));
        let output = fixture.run();
        fixture.assert_effects(0);
        keeps_the_secret(&fixture, std::slice::from_ref(&output));
        fixture.home.write("token", &fixture.receiver.token);
        if self.reads == Reads::OnlySuccess {
            return self.settles(&fixture, 0);
        }
        output.assert_status("deferred auth");
        fixture.run().assert_status("published");
        fixture.assert_effects(1);
    }

    pub fn bare_success(self) {
        let (fixture, output) = self.after(Fault::Impostor);
        fixture.assert_effects(0);
        if matches!(self.reads, Reads::NoReceipt | Reads::OnlySuccess) {
            output.assert_status("published");
        } else {
            self.settles(&fixture, 0);
        }
    }

    pub fn lost_reply(self) {
        let (fixture, output) = self.after(Fault::LostReply);
        fixture.assert_effects(1);
        keeps_the_secret(&fixture, std::slice::from_ref(&output));
        output.assert_status(match self.class {
            RecoveryStrategy::Searchable => "published",
            RecoveryStrategy::Keyed => "deferred unavailable",
            RecoveryStrategy::Blind => "in_doubt",
        });
        self.settles(&fixture, 1);
    }

    pub fn slow_landing(self) {
        let fixture = self.fixture_landing_within("2s");
        fixture.receiver.gate.arm(Fault::SlowLanding);
        fixture.run().assert_status(if self.class == RecoveryStrategy::Blind {
            "in_doubt"
        } else {
            "deferred unavailable"
        });
        fixture.assert_effects(0);

        // It lands after the next executor has seen that it is not there, or else when that one has ended.
        let mut executor = fixture.start();
        let mut said = BufReader::new(executor.stderr.take().expect("a pipe")).lines().map_while(Result::ok);
        let has_waited = said.any(|line| line.contains("still on its way"));
        fixture.receiver.gate.land();
        executor.wait().expect("it ends");
        assert_eq!(has_waited, self.class != RecoveryStrategy::Blind);
        self.settles(&fixture, 1);
    }

    pub fn match_on_a_late_page(self) {
        let fixture = self.fixture();
        // Some lists put the oldest first.
        if fixture.receiver.step.contains("issue") {
            fixture.receiver.add_filler();
        }
        assert_eq!(
            fixture.run_with("HANDOFF_CRASH_AT", &format!("after send {} #1", fixture.receiver.mark)).code,
            None
        );
        fixture.receiver.add_filler();
        self.settles(&fixture, 1);
        if let Some(url) =
            fixture.effect()["html_url"].as_str().filter(|_| fixture.receiver.sends == Sends::Article)
            && self.class != RecoveryStrategy::Blind
        {
            assert_eq!(fixture.run().json_line()["url"], url);
        }
    }

    pub fn kill_in_mid_request(self) {
        for (fault, effects) in [(Fault::StallBefore, 0), (Fault::StallAfter, 1)] {
            let fixture = self.fixture();
            fixture.receiver.gate.arm(fault);
            let mut executor = fixture.start();
            wait_until("the request has arrived", || fixture.receiver.gate.is_stalled());
            executor.kill().and_then(|()| executor.wait()).expect("it can be killed");
            fixture.receiver.gate.release();
            self.settles(&fixture, effects);
        }
    }

    pub fn kill_at_each_point(self) {
        let rehearsal = self.fixture();
        rehearsal.run_with("HANDOFF_CRASH_LOG", "points").assert_status("published");
        let points = rehearsal.home.read("points");
        // The moment before one write is the moment after the last, and a kill loses nothing that was not synced.
        let differs = |point: &&str| {
            point.contains(" send ") || point.starts_with("after") && !point.contains(" sync ")
        };
        let points: Vec<_> = points.lines().filter(differs).collect();
        assert!(points.len() > 5, "only a debug build has crash points");

        for point in points {
            let fixture = self.fixture();
            let point = point.replace(&rehearsal.receiver.mark, &fixture.receiver.mark);
            assert_eq!(fixture.run_with("HANDOFF_CRASH_AT", &point).code, None, "`{point}` did not fire");
            let effects = fixture.receiver.effects().len();
            match fixture.run_to_the_end() {
                output if output.code == Some(0) => fixture.assert_effects(1),
                _ if self.class == RecoveryStrategy::Blind => self.settles(&fixture, effects),
                output => panic!("{point}: {output:#?}"),
            }
        }
    }
}

#[track_caller]
fn keeps_the_secret(fixture: &DestinationFixture, outputs: &[CommandOutput]) {
    let secret = fixture.receiver.token.rsplit('/').next().unwrap_or_default();
    fixture.home.assert_not_stored(secret);
    for output in outputs {
        assert!(!output.stdout.contains(secret) && !output.stderr.contains(secret), "{output:#?}");
    }
}
