//! Expressions that are kept apart from their file, to be compared and written at another place.

use std::fmt;
use std::rc::Rc;

use super::{Module, free_names};
use crate::syntax::File;
use crate::syntax::expr::{Expr, Form};
use crate::syntax::make::{Fragment, SourceText};

/// Code with its tree. Two are equal if they mean the same, also through locals.
#[derive(Debug, Clone)]
pub(crate) struct Snippet {
    pub code: Fragment,
    /// Without parentheses.
    pub written: Rc<Expr>,
    /// The same, with a local replaced by its value.
    pub meaning: Rc<Expr>,
}

impl PartialEq for Snippet {
    fn eq(&self, other: &Self) -> bool {
        self.meaning.same_as(&other.meaning)
    }
}

impl fmt::Display for Snippet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.code.text())
    }
}

impl Snippet {
    /// For code that stands in no file. The spans of its tree refer to its own text.
    pub(crate) fn new(code: Fragment) -> Self {
        // Too deep for the parser is the only way not to parse, and then nothing is known of it.
        let tree = code.expr().unwrap_or_else(|| Expr::synthetic(Form::Derived(Vec::new())));
        let written = Rc::new(tree);
        Self { code, meaning: written.clone(), written }
    }

    /// `code` with `new` in the place of a name that no loop inside binds, such as `item` or
    /// `count.index`.
    pub(crate) fn substituted(code: &Fragment, name: &[&str], new: &Fragment) -> Fragment {
        let whole = Self::new(code.clone());
        let mut uses = free_names(&whole.written);
        uses.retain(|used| starts_with(used, name));
        let substitution =
            Substitution { text: SourceText::native(code.text()), uses, words: name.len(), new };
        substitution.text.rewritten(&whole.written, &mut |part| substitution.apply(part))
    }
}

fn starts_with(reference: &Expr, name: &[&str]) -> bool {
    reference.reference().is_some_and(|(root, accesses)| {
        let words = std::iter::once(Some(root)).chain(accesses.iter().map(|by| by.attribute()));
        words.take(name.len()).eq(name.iter().copied().map(Some))
    })
}

struct Substitution<'s> {
    text: SourceText<'s>,
    uses: Vec<&'s Expr>,
    words: usize,
    new: &'s Fragment,
}

impl Substitution<'_> {
    fn apply(&self, part: &Expr) -> Option<Fragment> {
        self.uses.iter().any(|used| std::ptr::eq(*used, part)).then(|| {
            let rest = &part.traversal().1[self.words - 1..];
            self.text.accessed(self.new, rest, &mut |inner| self.apply(inner))
        })
    }
}

/// The text that the spans of some expressions refer to, and their module.
#[derive(Clone, Copy)]
pub(crate) struct ModuleText<'m> {
    pub module: &'m Module,
    pub text: SourceText<'m>,
}

impl<'m> ModuleText<'m> {
    pub(crate) fn of_file(module: &'m Module, file: &'m File) -> Self {
        Self { module, text: SourceText::of(file) }
    }

    pub(crate) fn of_code(module: &'m Module, code: &'m Fragment) -> Self {
        Self { module, text: SourceText::native(code.text()) }
    }

    pub(crate) fn snippet(self, expr: &Expr) -> Snippet {
        let written = Rc::new(expr.bare().clone());
        let meaning = match expr.exactly("local") {
            Some(_) => self.module.follow(expr).clone().into(),
            None => written.clone(),
        };
        Snippet { code: self.text.fragment(expr.bare()), written, meaning }
    }

    /// What a local stands for, and where that is written. Any other expression stays.
    pub(crate) fn follow<'e>(self, expr: &'e Expr) -> (Self, &'e Expr)
    where
        'm: 'e,
    {
        match expr.exactly("local").and_then(|name| self.module.local_in_file(name)) {
            Some((file, value)) => {
                let (file, value) = self.module.resolve(file, value);
                (Self::of_file(self.module, file), value)
            }
            None => (self, expr.bare()),
        }
    }
}

impl Module {
    /// Code that is not in a file, as it would be read in this module.
    pub(crate) fn snippet(&self, code: &Fragment) -> Snippet {
        ModuleText::of_code(self, code).snippet(&Snippet::new(code.clone()).written)
    }
}
