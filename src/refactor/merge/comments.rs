//! Finds each comment of the siblings a place, so that none is lost and none is said twice.

use std::collections::BTreeSet;
use std::ops::Range;

use super::Sibling;
use crate::refactor::text::{comments_in, with_comments};
use crate::syntax::File;

/// The comments that have no place yet.
pub(super) struct Comments<'c> {
    /// For each sibling, its file and the starts and ends of its comments.
    open: Vec<(&'c File, BTreeSet<(usize, usize)>)>,
    /// What every sibling says, which belongs with what they share.
    common: Vec<&'c str>,
}

/// The comments that go with one line.
#[derive(Default)]
pub(super) struct LineComments<'c> {
    pub above: Vec<&'c str>,
    pub after: Vec<&'c str>,
    /// Where they stood.
    pub spans: Vec<Range<usize>>,
}

impl LineComments<'_> {
    /// The text of a line or a block, with these around it and a line break at its end.
    pub(super) fn around(&self, text: &str) -> String {
        let line = [&[text][..], &self.after].concat().join(" ");
        [&self.above[..], &[&line, ""]].concat().join("\n")
    }
}

impl<'c> Comments<'c> {
    pub(super) fn of(siblings: &[Sibling<'c>]) -> Self {
        let own = |sibling: &Sibling<'c>| {
            let (file, span) = (sibling.block.file, sibling.block.block.span.clone());
            let spans = comments_in(file, &with_comments(file, span)).iter();
            (file, spans.map(|span| (span.start, span.end)).collect::<BTreeSet<_>>())
        };
        let mut comments = Self { open: siblings.iter().map(own).collect(), common: Vec::new() };
        let is_common =
            |text: &&str| (0..siblings.len()).all(|at| comments.left(at).any(|own| own == *text));
        let common = comments.left(0).filter(is_common).collect();
        comments.common = common;
        comments
    }

    fn left(&self, sibling: usize) -> impl Iterator<Item = &'c str> {
        let (file, open) = &self.open[sibling];
        open.iter().map(|&(start, end)| file.source(&(start..end)))
    }

    /// Takes the comments above a span that starts its line, and after one that ends it.
    pub(super) fn take(&mut self, sibling: usize, span: &Range<usize>) -> LineComments<'c> {
        self.take_if(sibling, span, |_| true)
    }

    /// The same, for a line that is the sibling's alone.
    pub(super) fn take_own(&mut self, sibling: usize, span: &Range<usize>) -> LineComments<'c> {
        let common = self.common.clone();
        self.take_if(sibling, span, |text| !common.contains(&text))
    }

    fn take_if(
        &mut self,
        sibling: usize,
        span: &Range<usize>,
        is_wanted: impl Fn(&str) -> bool,
    ) -> LineComments<'c> {
        let (file, open) = &mut self.open[sibling];
        let mut remarks = LineComments::default();
        for comment in comments_in(file, &with_comments(file, span.clone())) {
            let (text, is_inside) = (file.source(comment), span.contains(&comment.start));
            if !is_inside && is_wanted(text) && open.remove(&(comment.start, comment.end)) {
                let side = if comment.start < span.start {
                    &mut remarks.above
                } else {
                    &mut remarks.after
                };
                side.push(text);
                remarks.spans.push(comment.clone());
            }
        }
        remarks
    }

    /// The comments inside a span go where its text goes. Gives those that had no place yet.
    pub(super) fn take_inside(&mut self, sibling: usize, span: &Range<usize>) -> Vec<&'c str> {
        let (file, open) = &mut self.open[sibling];
        let inside = comments_in(file, span).iter();
        inside.filter(|it| open.remove(&(it.start, it.end))).map(|it| file.source(it)).collect()
    }

    /// Drops the comments at a place of one sibling that another one has already put there.
    pub(super) fn drop_repeats(&mut self, sibling: usize, span: &Range<usize>, said: &[&str]) {
        let (file, open) = &mut self.open[sibling];
        for comment in comments_in(file, &with_comments(file, span.clone())) {
            if said.contains(&file.source(comment)) {
                open.remove(&(comment.start, comment.end));
            }
        }
    }

    /// What is left: first what all siblings say, then what each one does.
    pub(super) fn rest(self) -> (Vec<&'c str>, Vec<Vec<&'c str>>) {
        let all: Vec<Vec<_>> = (0..self.open.len()).map(|at| self.left(at).collect()).collect();
        // Lines that agree in part, such as the frames of two banners, stay with their sibling.
        if all.iter().all(|own| *own == all[0]) {
            return (all[0].clone(), vec![Vec::new(); all.len()]);
        }
        (Vec::new(), all)
    }
}
