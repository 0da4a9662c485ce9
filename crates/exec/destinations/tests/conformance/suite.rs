//! What every destination promises. Each case counts the effects at the receiver.

use std::io::{BufRead, BufReader};

use chrono::{DateTime, Utc};
use handoff_test_support::standins::{Fault, Receiver};
use handoff_test_support::{RUN, Ran, wait_until};

use crate::scene::Scene;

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
pub struct Subject {
    pub receiver: fn() -> Receiver,
    pub class: RecoveryStrategy,
    pub reads: Reads,
}

impl Subject {
    fn scene_landing_within(self, period: &str) -> Scene {
        let receiver = (self.receiver)();
        let has_the_key = self.class != RecoveryStrategy::Blind && !receiver.url.is_empty();
        Scene::sealed(
            receiver,
            &if has_the_key { format!("lands_within = '{period}'") } else { String::new() },
        )
    }

    fn scene(self) -> Scene {
        self.scene_landing_within("10ms")
    }

    fn after(self, fault: Fault) -> (Scene, Ran) {
        let scene = self.scene();
        scene.receiver.gate.arm(fault);
        let ran = scene.run();
        assert!(scene.receiver.gate.has_fired(), "{ran:#?}");
        (scene, ran)
    }

    /// After a doubt, a blind destination stops with the effects that there are. Any other ends with one.
    #[track_caller]
    fn settles(self, scene: &Scene, effects_so_far: usize) {
        let is_blind = self.class == RecoveryStrategy::Blind;
        for _ in 0..2 {
            scene.run_to_the_end().is(if is_blind { "in_doubt" } else { "published" });
        }
        scene.has_effects(if is_blind { effects_so_far } else { 1 });
    }

    pub fn success(self) {
        let scene = self.scene();
        let check = scene.home.executor(&["check"]);
        assert_eq!(check.code, Some(0), "{check:#?}");
        let dry_run = scene.home.executor(&["run", RUN, "--dry-run"]).is("sealed");
        scene.has_effects(0);

        let ran = scene.run().is("published");
        assert_eq!(scene.run().is("published").line(), ran.line());
        let effect = scene.effect().to_string();
        let sent = if scene.receiver.step.contains("label") { "bug" } else { &scene.receiver.mark };
        assert!(effect.contains(sent) && dry_run.stderr.contains(sent), "{effect}\n{dry_run:#?}");
        keeps_the_secret(&scene, &[check, dry_run, ran]);
    }

    pub fn refusal(self) {
        let (scene, ran) = self.after(Fault::Refusal);
        scene.has_effects(0);
        if self.reads == Reads::OnlySuccess {
            return self.settles(&scene, 0);
        }
        ran.is("failed send_failed");
        scene.run().is("failed send_failed");
        scene.has_effects(0);
    }

    pub fn rate_limit(self) {
        let (scene, ran) = self.after(Fault::RateLimit);
        scene.has_effects(0);
        match self.reads {
            Reads::OnlySuccess => self.settles(&scene, 0),
            Reads::NoWait => {
                assert!(
                    ran.verdict().starts_with("deferred") && ran.stderr.contains("was not sent"),
                    "{ran:#?}"
                );
                scene.run().is("published");
                scene.has_effects(1);
            }
            Reads::Everything | Reads::NoReceipt => {
                ran.is("deferred rate_limited");
                let again = scene.run().is("deferred rate_limited").says("no retry before ").stderr;
                let until = again.split("no retry before ").nth(1).and_then(|rest| rest.split('.').next());
                let until: DateTime<Utc> = until.and_then(|time| time.parse().ok()).expect("a time");
                assert!((50..=60).contains(&(until - Utc::now()).num_minutes()), "{again}");
                scene.has_effects(0);
            }
        }
    }

    pub fn expired_token(self) {
        let scene = self.scene();
        scene.home.write("token", format!("{}x", scene.receiver.token));
        let ran = scene.run();
        scene.has_effects(0);
        keeps_the_secret(&scene, std::slice::from_ref(&ran));
        scene.home.write("token", &scene.receiver.token);
        if self.reads == Reads::OnlySuccess {
            return self.settles(&scene, 0);
        }
        ran.is("deferred auth");
        scene.run().is("published");
        scene.has_effects(1);
    }

    pub fn bare_success(self) {
        let (scene, ran) = self.after(Fault::Impostor);
        scene.has_effects(0);
        if matches!(self.reads, Reads::NoReceipt | Reads::OnlySuccess) {
            ran.is("published");
        } else {
            self.settles(&scene, 0);
        }
    }

    pub fn lost_reply(self) {
        let (scene, ran) = self.after(Fault::LostReply);
        scene.has_effects(1);
        keeps_the_secret(&scene, std::slice::from_ref(&ran));
        ran.is(match self.class {
            RecoveryStrategy::Searchable => "published",
            RecoveryStrategy::Keyed => "deferred unavailable",
            RecoveryStrategy::Blind => "in_doubt",
        });
        self.settles(&scene, 1);
    }

    pub fn slow_landing(self) {
        let scene = self.scene_landing_within("2s");
        scene.receiver.gate.arm(Fault::SlowLanding);
        scene.run().is(if self.class == RecoveryStrategy::Blind {
            "in_doubt"
        } else {
            "deferred unavailable"
        });
        scene.has_effects(0);

        // It lands after the next executor has seen that it is not there, or else when that one has ended.
        let mut executor = scene.start();
        let mut said = BufReader::new(executor.stderr.take().expect("a pipe")).lines().map_while(Result::ok);
        let has_waited = said.any(|line| line.contains("still on its way"));
        scene.receiver.gate.land();
        executor.wait().expect("it ends");
        assert_eq!(has_waited, self.class != RecoveryStrategy::Blind);
        self.settles(&scene, 1);
    }

    pub fn match_on_a_late_page(self) {
        let scene = self.scene();
        // Some lists put the oldest first.
        if scene.receiver.step.contains("issue") {
            scene.receiver.crowd();
        }
        assert_eq!(
            scene.run_with("HANDOFF_CRASH_AT", &format!("after send {} #1", scene.receiver.mark)).code,
            None
        );
        scene.receiver.crowd();
        self.settles(&scene, 1);
        if let Some(url) =
            scene.effect()["html_url"].as_str().filter(|_| !scene.receiver.step.contains("label"))
        {
            assert_eq!(scene.run().line()["url"], url);
        }
    }

    pub fn kill_in_mid_request(self) {
        for (fault, effects) in [(Fault::StallBefore, 0), (Fault::StallAfter, 1)] {
            let scene = self.scene();
            scene.receiver.gate.arm(fault);
            let mut executor = scene.start();
            wait_until("the request has arrived", || scene.receiver.gate.is_stalled());
            executor.kill().and_then(|()| executor.wait()).expect("it can be killed");
            scene.receiver.gate.release();
            self.settles(&scene, effects);
        }
    }

    pub fn kill_at_each_point(self) {
        let rehearsal = self.scene();
        rehearsal.run_with("HANDOFF_CRASH_LOG", "points").is("published");
        let points = rehearsal.home.read("points");
        // The moment before one write is the moment after the last, and a kill loses nothing that was not synced.
        let differs = |point: &&str| {
            point.contains(" send ") || point.starts_with("after") && !point.contains(" sync ")
        };
        let points: Vec<_> = points.lines().filter(differs).collect();
        assert!(points.len() > 5, "only a debug build has crash points");

        for point in points {
            let scene = self.scene();
            let point = point.replace(&rehearsal.receiver.mark, &scene.receiver.mark);
            assert_eq!(scene.run_with("HANDOFF_CRASH_AT", &point).code, None, "`{point}` did not fire");
            let effects = scene.receiver.effects().len();
            match scene.run_to_the_end() {
                ran if ran.code == Some(0) => scene.has_effects(1),
                _ if self.class == RecoveryStrategy::Blind => self.settles(&scene, effects),
                ran => panic!("{point}: {ran:#?}"),
            }
        }
    }
}

#[track_caller]
fn keeps_the_secret(scene: &Scene, outputs: &[Ran]) {
    let secret = scene.receiver.token.rsplit('/').next().unwrap_or_default();
    scene.home.stores_no(secret);
    for ran in outputs {
        assert!(!ran.stdout.contains(secret) && !ran.stderr.contains(secret), "{ran:#?}");
    }
}
