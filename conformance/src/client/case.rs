//! A case is a requirement, and a function that puts a client to the test of it.

use futures_util::{FutureExt, future::BoxFuture};
use skillwire_protocol::{Dialect, mcp::Era};

use super::{adapter::Trait, run::Run};
use crate::{
    Check, Level,
    check::{Verdict, given},
};

pub(super) struct Case {
    pub(super) check: Check,
    needs: Vec<Trait>,
    eras: &'static [Era],
    needs_loading: bool,
    play: Box<dyn Fn(Run) -> BoxFuture<'static, Verdict> + Send + Sync>,
}

pub(super) fn must<F>(id: &'static str, requirement: &'static str, play: fn(Run) -> F) -> Case
where
    F: Future<Output = Verdict> + Send + 'static,
{
    Case {
        check: Check::new(id, Level::Must, requirement),
        needs: Vec::new(),
        eras: &[Era::Modern, Era::Legacy],
        needs_loading: true,
        play: Box::new(move |run| play(run).boxed()),
    }
}

pub(super) fn should<F>(id: &'static str, requirement: &'static str, play: fn(Run) -> F) -> Case
where
    F: Future<Output = Verdict> + Send + 'static,
{
    Case { check: Check::new(id, Level::Should, requirement), ..must(id, requirement, play) }
}

impl Case {
    pub(super) fn needs(mut self, wanted: Trait) -> Self {
        self.needs.push(wanted);
        self
    }

    pub(super) fn modern_only(self) -> Self {
        Self { eras: &[Era::Modern], ..self }
    }

    /// It judges requests, so it holds for a client that loads nothing too, and may tell why.
    pub(super) fn judges_requests(self) -> Self {
        Self { needs_loading: false, ..self }
    }

    pub(super) fn rounds(&self) -> impl Iterator<Item = (&Self, Dialect, Era)> {
        let dialects = [Dialect::Proposal, Dialect::Extension].into_iter();
        let dialects =
            dialects.filter(|dialect| self.check.dialect.is_none_or(|it| it == *dialect));
        dialects.flat_map(move |dialect| self.eras.iter().map(move |era| (self, dialect, *era)))
    }

    /// `loads` is whether the client has loaded a sound skill in this dialect and era.
    pub(super) async fn play(&self, run: Run, loads: bool) -> Verdict {
        run.adapter.speaks(run.dialect, run.era)?;
        self.needs.iter().try_for_each(|wanted| run.adapter.needs(*wanted))?;
        given(
            loads || !self.needs_loading,
            "the client loads no sound skill: see `adapter.loads`",
        )?;
        (self.play)(run).await
    }
}
