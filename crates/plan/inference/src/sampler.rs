//! Picks the next token among those allowed. The same seed and scores give the same picks.

use std::collections::HashSet;

use rand::{SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::{GenerateRequest, InferenceError, vocabulary::TokenId};

/// A token less likely than this share of the likeliest allowed one is never picked ("min-p").
const LIKELIHOOD_SHARE_MIN: f32 = 0.05;

/// Added to a favoured token's score, and taken from an avoided one's.
const FAVOUR: f32 = 2.0;
const AVOIDANCE: f32 = 50.0;
/// Where the grammar allows fewer tokens than this, the model is choosing among fixed values.
const FREE_TEXT_TOKENS_MIN: usize = 2000;

pub(crate) struct Sampler {
    temperature: f32,
    repeat_penalty: f32,
    written: HashSet<TokenId>,
    favoured: HashSet<TokenId>,
    avoided: HashSet<TokenId>,
    random: StdRng,
}

impl Sampler {
    pub(crate) fn new(
        request: &GenerateRequest<'_>,
        favoured: HashSet<TokenId>,
        avoided: HashSet<TokenId>,
    ) -> Self {
        Self {
            temperature: request.temperature,
            repeat_penalty: request.repeat_penalty,
            written: HashSet::new(),
            favoured,
            avoided,
            random: StdRng::seed_from_u64(request.seed),
        }
    }

    /// Puts `tokens` under the repeat penalty.
    pub(crate) fn remember(&mut self, tokens: &[TokenId]) {
        self.written.extend(tokens);
    }

    pub(crate) fn pick(
        &mut self,
        scores: &[f32],
        allowed: impl Iterator<Item = TokenId>,
    ) -> Result<TokenId, InferenceError> {
        let mut scores = scores.to_vec();
        for &token in &self.written {
            let score = &mut scores[token as usize];
            *score = if *score > 0.0 { *score / self.repeat_penalty } else { *score * self.repeat_penalty };
        }
        let allowed: Vec<TokenId> = allowed.collect();
        if allowed.len() >= FREE_TEXT_TOKENS_MIN {
            self.favoured.difference(&self.written).for_each(|&token| scores[token as usize] += FAVOUR);
            self.avoided.iter().for_each(|&token| scores[token as usize] -= AVOIDANCE);
        }
        let mut candidates: Vec<(TokenId, f32)> =
            allowed.iter().map(|&token| (token, scores[token as usize])).collect();
        let &(best, best_score) = candidates
            .iter()
            .max_by(|left, right| left.1.total_cmp(&right.1))
            .filter(|(_, score)| score.is_finite())
            .ok_or(InferenceError::NotANumber)?;
        if self.temperature <= 0.0 {
            return Ok(best);
        }
        // Cut before the temperature applies, so that a high one cannot let nonsense in.
        let score_min = best_score + LIKELIHOOD_SHARE_MIN.ln();
        candidates.retain(|&(_, score)| score >= score_min);
        candidates
            .choose_weighted(&mut self.random, |(_, score)| ((score - best_score) / self.temperature).exp())
            .map(|&(token, _)| token)
            .map_err(|_| InferenceError::NotANumber)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sampler(temperature: f32, repeat_penalty: f32) -> Sampler {
        Sampler {
            temperature,
            repeat_penalty,
            written: HashSet::new(),
            favoured: HashSet::from([1]),
            avoided: HashSet::from([7]),
            random: StdRng::seed_from_u64(1),
        }
    }

    #[test]
    fn the_cut_is_measured_from_the_best_allowed_token() {
        let mut sampler = sampler(5.0, 1.0);
        let picked: HashSet<TokenId> =
            (0..200).map(|_| sampler.pick(&[50.0, 1.0, 0.0, -3.0], 1..4).unwrap()).collect();
        assert_eq!(picked, HashSet::from([1, 2]));
    }

    #[test]
    fn the_penalty_lowers_positive_and_negative_scores() {
        let mut sampler = sampler(0.0, 1.5);
        sampler.remember(&[0]);
        assert_eq!(sampler.pick(&[4.0, 3.0], 0..2).unwrap(), 1);
        assert_eq!(sampler.pick(&[-3.0, -4.0], 0..2).unwrap(), 1);
        assert_eq!(sampler.pick(&[5.0, 3.0], 0..2).unwrap(), 0);
    }

    #[test]
    fn in_free_text_a_favoured_token_wins_until_it_is_written_and_an_avoided_one_never() {
        let mut scores = vec![0.0; FREE_TEXT_TOKENS_MIN];
        scores[0] = 1.0;
        scores[7] = 20.0;
        let mut sampler = sampler(0.0, 1.0);
        let all = 0..FREE_TEXT_TOKENS_MIN as TokenId;
        assert_eq!(sampler.pick(&scores, all.clone()).unwrap(), 1);
        assert_eq!(sampler.pick(&scores, 0..2).unwrap(), 0);
        sampler.remember(&[1]);
        assert_eq!(sampler.pick(&scores, all).unwrap(), 0);
    }

    #[test]
    fn scores_that_are_not_numbers_are_an_error() {
        assert!(matches!(sampler(0.0, 1.0).pick(&[f32::NAN; 2], 0..2), Err(InferenceError::NotANumber)));
    }
}
