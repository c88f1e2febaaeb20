//! What each function of the language gives, whatever its arguments are.

use super::eval::Type;
use crate::syntax::Body;
use crate::syntax::expr::{Expr, Form};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Signature {
    pub returns: Returns,
    pub content: Content,
    /// Whether the result has as many items as its one argument.
    pub keeps_length: bool,
    /// Whether no two items of the result are equal.
    pub is_distinct: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Returns {
    /// It depends on the arguments, or the function is not known.
    Varying,
    String,
    Number,
    Bool,
    /// `list(string)`.
    Strings,
    /// A list or a tuple.
    List,
    Set,
    /// A map or an object.
    Map,
}

/// What the result has of the arguments.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Content {
    /// Nothing that is sure to be unchanged.
    Computed,
    /// It is one of them, as with `try` and `max`.
    OneArgument,
    /// It is one item of the first, or a default.
    OneItem,
    /// Some or all of the items of the first, in any order.
    ItemsOfFirst,
    /// Items of any of them, as with `concat` and `merge`.
    ItemsOfAll,
    /// The items of the lists inside the first.
    Leaves,
    Keys,
    Values,
}

impl Signature {
    /// Of a function that is not listed, such as a provider's, nothing is claimed.
    pub(crate) fn of(function: &str) -> Self {
        use {Content as C, Returns as R};
        let function = function.strip_prefix("core::").unwrap_or(function);
        let (returns, content) = match function {
            "try" | "coalesce" | "sensitive" | "nonsensitive" => (R::Varying, C::OneArgument),
            "max" | "min" => (R::Number, C::OneArgument),
            "coalescelist" => (R::List, C::OneArgument),
            "element" | "lookup" | "one" => (R::Varying, C::OneItem),
            "tolist" | "distinct" | "reverse" | "slice" => (R::List, C::ItemsOfFirst),
            "sort" | "compact" => (R::Strings, C::ItemsOfFirst),
            "toset" | "setsubtract" => (R::Set, C::ItemsOfFirst),
            "tomap" => (R::Map, C::ItemsOfFirst),
            "concat" => (R::List, C::ItemsOfAll),
            "setunion" | "setintersection" => (R::Set, C::ItemsOfAll),
            "merge" => (R::Map, C::ItemsOfAll),
            "flatten" => (R::List, C::Leaves),
            "keys" => (R::List, C::Keys),
            "values" => (R::List, C::Values),
            "split" | "formatlist" => (R::Strings, C::Computed),
            "range" | "cidrsubnets" | "chunklist" | "regexall" => (R::List, C::Computed),
            "fileset" => (R::Set, C::Computed),
            "zipmap" | "transpose" => (R::Map, C::Computed),
            "length" | "index" | "sum" | "floor" | "ceil" | "abs" | "signum" | "parseint"
            | "tonumber" => (R::Number, C::Computed),
            "contains" | "alltrue" | "anytrue" | "startswith" | "endswith" | "strcontains"
            | "can" | "fileexists" | "tobool" => (R::Bool, C::Computed),
            "format" | "join" | "lower" | "upper" | "title" | "replace" | "substr" | "trim"
            | "trimprefix" | "trimsuffix" | "trimspace" | "chomp" | "jsonencode" | "yamlencode"
            | "base64encode" | "base64decode" | "md5" | "sha1" | "sha256" | "cidrsubnet"
            | "cidrhost" | "basename" | "dirname" | "file" | "tostring" => (R::String, C::Computed),
            _ => (R::Varying, C::Computed),
        };
        Self {
            returns,
            content,
            keeps_length: matches!(function, "keys" | "values" | "tolist" | "sort" | "reverse"),
            is_distinct: returns == R::Set || matches!(function, "keys" | "distinct"),
        }
    }

    /// The signature and the arguments, if the expression is a call.
    pub(crate) fn of_call(expr: &Expr) -> Option<(Self, &[Expr])> {
        match &expr.bare().form {
            Form::Call(function, arguments) => Some((Self::of(function), arguments)),
            _ => None,
        }
    }

    /// The arguments whose items, or whose keys for `keys`, are those of the result.
    pub(crate) fn passed_on(self, arguments: &[Expr]) -> &[Expr] {
        match self.content {
            Content::OneArgument | Content::ItemsOfAll => arguments,
            Content::ItemsOfFirst | Content::Leaves | Content::Keys => {
                arguments.get(..1).unwrap_or_default()
            }
            Content::Computed | Content::OneItem | Content::Values => &[],
        }
    }

    /// The exact type of the result, where the arguments have no say in it.
    pub(crate) fn result_type(self) -> Type {
        match self.returns {
            Returns::String => Type::String,
            Returns::Number => Type::Number,
            Returns::Bool => Type::Bool,
            Returns::Strings => Type::List(Type::String.into()),
            Returns::Varying | Returns::List | Returns::Set | Returns::Map => Type::default(),
        }
    }
}

/// Whether the first argument of a function is a path.
pub(crate) fn reads_a_file(function: &str) -> bool {
    function.starts_with("file") || function == "templatefile"
}

/// A call of such a function.
pub(crate) struct FileRead<'e> {
    pub function: &'e str,
    pub path: &'e Expr,
}

impl<'e> FileRead<'e> {
    pub(crate) fn all_in(body: &'e Body) -> impl Iterator<Item = Self> {
        body.descendants().filter_map(|expr| match &expr.form {
            Form::Call(function, arguments) if reads_a_file(function) => {
                Some(Self { function, path: arguments.first()? })
            }
            _ => None,
        })
    }

    /// The text that the path starts with, and where that stands.
    pub(crate) fn start(&self) -> Option<(&'e Expr, &'e str)> {
        let first =
            if let Form::Template(parts) = &self.path.form { parts.first()? } else { self.path };
        Some((first, first.as_text()?))
    }
}
