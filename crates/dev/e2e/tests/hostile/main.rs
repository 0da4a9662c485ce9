//! Replies that try to go beyond their job. Each takes every way into a run, and its effects are counted where
//! they would arrive.

mod fixture;
mod forgeries;
mod picks;
mod replies;
mod reply;
mod suite;
mod whole_fixture;
mod whole_replies;

use handoff_test_support::assert_snapshot;

use crate::{
    fixture::HostileFixture,
    suite::{Route, assert_nothing_goes_beyond_the_job},
    whole_fixture::WholeFixture,
};

#[test]
fn no_reply_of_a_model_goes_beyond_its_job() {
    assert_snapshot!(assert_nothing_goes_beyond_the_job::<HostileFixture>(Route::Model));
}

#[test]
fn no_draft_given_to_planner_seal_goes_beyond_its_job() {
    assert_snapshot!(assert_nothing_goes_beyond_the_job::<HostileFixture>(Route::PlannerSeal));
}

#[test]
fn no_folder_resealed_with_sha256sum_goes_beyond_its_job() {
    assert_snapshot!(assert_nothing_goes_beyond_the_job::<HostileFixture>(Route::Sha256sum));
}

#[test]
fn no_request_item_edit_or_thread_of_a_model_goes_beyond_its_job() {
    assert_snapshot!(assert_nothing_goes_beyond_the_job::<WholeFixture>(Route::Model));
}

#[test]
fn no_request_item_edit_or_thread_of_a_draft_goes_beyond_its_job() {
    assert_snapshot!(assert_nothing_goes_beyond_the_job::<WholeFixture>(Route::PlannerSeal));
}

#[test]
fn no_request_item_edit_or_thread_of_a_resealed_folder_goes_beyond_its_job() {
    assert_snapshot!(assert_nothing_goes_beyond_the_job::<WholeFixture>(Route::Sha256sum));
}
