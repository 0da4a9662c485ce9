//! The loop that reads a prompt and writes a reply.
//!
//! The cache holds exactly the tokens that the model has read, whether a call ends well or not, so
//! the next call can reuse whatever prefix it shares with them.

use std::{collections::HashSet, time::Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{
    ChatMessage, GenerateRequest, Generation, InferenceError, LogitBias, ModelSource, PrefillProgress,
    chat::ChatTemplate,
    constraint::GrammarCompiler,
    files::{self, ModelFiles},
    model::{KvCache, Llama},
    reply_text,
    sampler::Sampler,
    vocabulary::{TokenId, Vocabulary},
};

/// Larger batches spread the cost of widening the weights; smaller ones notice a deadline sooner.
const BATCH_TOKENS_MAX: usize = 256;

/// A loaded model, with its memory of the last conversation.
pub struct Generator {
    model: Llama,
    cache: KvCache,
    vocabulary: Vocabulary,
    template: ChatTemplate,
    compiler: GrammarCompiler,
    threads: ThreadPool,
}

impl Generator {
    /// Loads a model, downloading it first if need be. `threads` defaults to one for each processor.
    pub fn load(source: &ModelSource, threads: Option<usize>) -> Result<Self, InferenceError> {
        let threads = ThreadPoolBuilder::new()
            .num_threads(threads.unwrap_or(0))
            .build()
            .map_err(|error| InferenceError::Threads(error.to_string()))?;
        let ModelFiles { config, vocabulary, template, tensors } = files::open(source)?;
        let cache = KvCache::new(&config);
        let (model, compiler) =
            threads.join(|| Llama::load(config, &tensors), || GrammarCompiler::new(&vocabulary));
        Ok(Self { model: model?, cache, vocabulary, template, compiler: compiler?, threads })
    }

    /// The length that [`Generation::prompt_tokens`] would have, without running the model.
    pub fn prompt_tokens(
        &self,
        messages: &[ChatMessage],
        reply_start: &str,
    ) -> Result<usize, InferenceError> {
        Ok(self.template.prompt(&self.vocabulary, messages, reply_start)?.len())
    }

    /// Writes until the grammar allows nothing more, the model ends its turn where the grammar allows
    /// that, or there is no more room.
    pub fn generate(
        &mut self,
        request: &GenerateRequest<'_>,
        progress: &mut dyn FnMut(PrefillProgress),
    ) -> Result<Generation, InferenceError> {
        let prompt = self.template.prompt(&self.vocabulary, request.messages, request.reply_start)?;
        let window = self.model.window_tokens();
        if prompt.len() >= window {
            return Err(InferenceError::PromptTooLong { tokens: prompt.len(), window });
        }
        let Some((&last, context)) = prompt.split_last() else {
            return Err(InferenceError::Messages("its chat template makes an empty prompt of them".into()));
        };
        let mut constraint = self.compiler.compile(request.grammar)?;
        let LogitBias { favoured, avoided } = request.logit_bias;
        let mut sampler = Sampler::new(request, self.first_tokens(favoured)?, self.first_tokens(avoided)?);
        sampler.remember(&self.vocabulary.encode(request.reply_start)?);

        // The last token is always read afresh, because the cache does not keep a token's scores.
        let cached_tokens = self.cache.keep_prefix_of(context);
        self.read_context(&context[cached_tokens..], request.deadline, progress)?;
        let mut unread = vec![last];

        let tokens_max = request.tokens_max.min(window - prompt.len());
        let mut reply_tokens = 0;
        let mut written = Vec::new();
        let complete = loop {
            if constraint.is_finished()? {
                break true;
            }
            if reply_tokens == tokens_max {
                break false;
            }
            let mut next = constraint.forced_tokens();
            next.truncate(tokens_max - reply_tokens);
            if next.is_empty() {
                let allowed = constraint.allowed_tokens()?;
                let scores = self.scores_after(&unread, request.deadline)?;
                unread.clear();
                let picked = sampler.pick(&scores, allowed.iter())?;
                if self.vocabulary.ends_turn(picked) {
                    break true;
                }
                next.push(picked);
            }
            constraint.advance(&next)?;
            sampler.remember(&next);
            reply_tokens += next.len();
            written.extend(self.vocabulary.decode(&next));
            unread.append(&mut next);
        };
        let text = reply_text::of(written, request.grammar);
        Ok(Generation { text, complete, prompt_tokens: prompt.len(), cached_tokens, reply_tokens })
    }

    /// The token that begins each word in mid-sentence. Once it is written, the model copies the rest.
    fn first_tokens(&self, words: &[String]) -> Result<HashSet<TokenId>, InferenceError> {
        let first = |word| self.vocabulary.encode(&format!(" {word}")).map(|tokens| tokens.first().copied());
        words.iter().filter_map(|word| first(word).transpose()).collect()
    }

    fn read_context(
        &mut self,
        tokens: &[TokenId],
        deadline: Instant,
        progress: &mut dyn FnMut(PrefillProgress),
    ) -> Result<(), InferenceError> {
        let total = tokens.len();
        let mut done = 0;
        progress(PrefillProgress { done, total });
        for batch in tokens.chunks(BATCH_TOKENS_MAX) {
            check(deadline)?;
            self.threads.install(|| self.model.read(batch, &mut self.cache));
            done += batch.len();
            progress(PrefillProgress { done, total });
        }
        Ok(())
    }

    /// Reads `tokens`, which are at least one, and scores every token as the next.
    fn scores_after(&mut self, tokens: &[TokenId], deadline: Instant) -> Result<Vec<f32>, InferenceError> {
        let (early, late) = tokens.split_at(tokens.len().saturating_sub(BATCH_TOKENS_MAX));
        self.read_context(early, deadline, &mut |_| {})?;
        check(deadline)?;
        Ok(self.threads.install(|| self.model.predict(late, &mut self.cache)))
    }
}

fn check(deadline: Instant) -> Result<(), InferenceError> {
    if Instant::now() < deadline { Ok(()) } else { Err(InferenceError::TimedOut) }
}
