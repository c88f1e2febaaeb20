//! Tells values that a provider makes up at apply time from those known in a plan.

use std::cell::Cell;
use std::rc::Rc;

use crate::address::{Kind, Step};
use crate::semantic::{Config, Declaration};
use crate::syntax::expr::{Access, By, Expr, Form, Loop};

/// What is known about when a value is known.
#[derive(Clone)]
enum Timing<'c> {
    /// Known in the plan, or beyond this analysis.
    Early,
    /// With the attribute that it comes from.
    Late(Rc<str>),
    Instance(&'c Config, Declaration<'c>),
    /// The timing of its keys, and of any one of its items.
    Collection(Rc<[Timing<'c>; 2]>),
    Object(Rc<[(&'c str, Timing<'c>)]>),
}

impl Timing<'_> {
    fn collection(keys: Self, items: Self) -> Self {
        Self::Collection(Rc::new([keys, items]))
    }

    fn keys(&self) -> Self {
        match self {
            Self::Collection(parts) => parts[0].clone(),
            Self::Late(_) => self.clone(),
            _ => Self::Early,
        }
    }

    fn items(&self) -> Self {
        match self {
            Self::Collection(parts) => parts[1].clone(),
            Self::Object(fields) => Self::any(fields.iter().map(|(_, field)| field.clone())),
            other => other.clone(),
        }
    }

    /// One that stands for several: the first that is not plainly early.
    fn any(all: impl IntoIterator<Item = Self>) -> Self {
        let all: Vec<Self> =
            all.into_iter().filter(|timing| !matches!(timing, Self::Early)).collect();
        all.iter()
            .find(|timing| timing.cause().is_some())
            .or(all.first())
            .cloned()
            .unwrap_or(Self::Early)
    }

    fn cause(&self) -> Option<Rc<str>> {
        match self {
            Self::Late(cause) => Some(cause.clone()),
            Self::Collection(parts) => parts.iter().find_map(Self::cause),
            _ => None,
        }
    }

    fn scalar(self) -> Self {
        self.cause().map_or(Self::Early, Self::Late)
    }
}

/// The attribute that makes the keys of a `for_each` unknown until apply, if one does.
pub(super) fn late_key(config: &Config, collection: &Expr) -> Option<Rc<str>> {
    // Ends circular references, and bounds the work on tangled locals.
    let fuel = Cell::new(500);
    Analysis { config, bound: Vec::new(), fuel: &fuel }.of(collection).keys().cause()
}

struct Analysis<'c, 'f> {
    config: &'c Config,
    bound: Vec<(&'c str, Timing<'c>)>,
    fuel: &'f Cell<u32>,
}

impl<'c> Analysis<'c, '_> {
    fn within(&self, config: &'c Config, expr: Option<&'c Expr>) -> Timing<'c> {
        expr.map_or(Timing::Early, |expr| {
            Self { config, bound: Vec::new(), fuel: self.fuel }.of(expr)
        })
    }

    fn of(&self, expr: &'c Expr) -> Timing<'c> {
        let Some(fuel) = self.fuel.get().checked_sub(1) else { return Timing::Early };
        self.fuel.set(fuel);
        let expr = expr.bare();
        let all = |parts: &'c [Expr]| Timing::any(parts.iter().map(|part| self.of(part)));
        match &expr.form {
            Form::Variable(_) | Form::Traversal(..) => self.reference(expr),
            Form::List(items) => Timing::collection(Timing::Early, all(items)),
            Form::Object(items) if items.iter().all(|(key, _)| key.as_text().is_some()) => {
                Timing::Object(
                    items
                        .iter()
                        .filter_map(|(key, value)| Some((key.as_text()?, self.of(value))))
                        .collect(),
                )
            }
            Form::Object(items) => Timing::collection(
                Timing::any(items.iter().map(|(key, _)| self.of(key))).scalar(),
                Timing::Early,
            ),
            Form::Template(parts) => all(parts).scalar(),
            Form::Conditional(parts) => all(&parts[1..]),
            Form::Loop(parts) => self.in_loop(parts),
            Form::Call(name, arguments) => {
                let first = || arguments.first().map_or(Timing::Early, |first| self.of(first));
                match name.as_str() {
                    "toset" => {
                        let items = first().items();
                        Timing::collection(items.clone().scalar(), items)
                    }
                    "keys" => Timing::collection(Timing::Early, first().keys()),
                    "values" | "tolist" => Timing::collection(Timing::Early, first().items()),
                    "zipmap" => Timing::collection(first().items().scalar(), Timing::Early),
                    "element" | "one" => first().items(),
                    "flatten" => {
                        let inner = std::iter::successors(Some(first()), |t| {
                            matches!(t, Timing::Collection(_)).then(|| t.items())
                        });
                        Timing::collection(Timing::Early, inner.last().unwrap_or(Timing::Early))
                    }
                    "concat" | "merge" | "compact" | "distinct" | "sort" | "tomap" | "try"
                    | "coalesce" | "setunion" => all(arguments),
                    "format" | "join" | "lower" | "upper" | "tostring" | "replace" | "md5"
                    | "sha1" | "sha256" => all(arguments).scalar(),
                    _ => Timing::Early,
                }
            }
            _ => Timing::Early,
        }
    }

    fn in_loop(&self, parts: &'c Loop) -> Timing<'c> {
        let collection = self.of(&parts.collection);
        let mut bound = self.bound.clone();
        bound.extend(parts.key_name.as_deref().map(|name| (name, collection.keys())));
        bound.push((&parts.value_name, collection.items()));
        let inside = Self { config: self.config, bound, fuel: self.fuel };
        Timing::collection(
            parts.new_key.as_ref().map_or(Timing::Early, |key| inside.of(key).scalar()),
            inside.of(&parts.body),
        )
    }

    fn reference(&self, expr: &'c Expr) -> Timing<'c> {
        let module = &self.config.module;
        let binding = expr.reference().and_then(|(root, rest)| {
            Some((self.bound.iter().rfind(|(name, _)| *name == root)?, rest))
        });
        let (start, rest) = if let Some(((_, timing), rest)) = binding {
            (timing.clone(), rest)
        } else if let Some((name, rest)) = expr.member_of("local") {
            (self.within(self.config, module.local(name)), rest)
        } else if let Some((block, rest)) =
            expr.declared_name().and_then(|(name, rest)| Some((module.declaration(&name)?, rest)))
        {
            let instance = Timing::Instance(self.config, block);
            (
                if block.repetition().is_some() {
                    Timing::collection(Timing::Early, instance)
                } else {
                    instance
                },
                rest,
            )
        } else if let (None, Form::Traversal(base, rest)) = (expr.root(), &expr.form) {
            (self.of(base), &rest[..])
        } else {
            return Timing::Early;
        };
        self.follow(start, rest)
    }

    fn follow(&self, timing: Timing<'c>, accesses: &[Access]) -> Timing<'c> {
        let Some((access, rest)) = accesses.split_first() else { return timing };
        if let Some((each, after)) = Access::split_splat(accesses) {
            return self.follow(
                Timing::collection(Timing::Early, self.follow(timing.items(), each)),
                after,
            );
        }
        let name = access.attribute().or_else(|| access.as_index()?.as_text());
        let inner = match (&timing, name, &access.by) {
            (Timing::Instance(config, block), Some(name), _) => {
                self.attribute(config, *block, name)
            }
            (Timing::Object(fields), Some(name), _) => fields
                .iter()
                .find(|(field, _)| *field == name)
                .map_or(Timing::Early, |(_, field)| field.clone()),
            (Timing::Collection(_) | Timing::Late(_), _, By::Attribute(_) | By::Index(_)) => {
                timing.items()
            }
            _ => Timing::Early,
        };
        self.follow(inner, rest)
    }

    fn attribute(&self, config: &'c Config, block: Declaration<'c>, name: &str) -> Timing<'c> {
        // Providers may compute other attributes in the plan already, and only a schema says which.
        const GENERATED: [&str; 12] = [
            "id",
            "arn",
            "result",
            "hex",
            "output",
            "self_link",
            "ip",
            "dns_name",
            "fqdn",
            "endpoint",
            "url",
            "uuid",
        ];
        let is_generated = GENERATED.iter().any(|word| {
            name.strip_suffix(word).is_some_and(|head| head.is_empty() || head.ends_with('_'))
        });
        match block.name.kind {
            Kind::Module => {
                let child = config.descend(&[Step { name: block.name.clone(), key: None }]);
                child.map_or(Timing::Early, |child| self.within(child, child.module.output(name)))
            }
            Kind::Managed if block.sets(name) => self.within(config, block.block.body.value(name)),
            Kind::Managed if is_generated => {
                Timing::Late(format!("the {name} of {}", block.name).into())
            }
            _ => Timing::Early,
        }
    }
}
