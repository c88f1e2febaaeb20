//! Functions that read a file.

use std::path::Path;

use super::{encoding, sure};
use crate::semantic::Reference;
use crate::semantic::eval::Evaluator;
use crate::semantic::eval::scope::{EvalScope, ModuleInstance};
use crate::semantic::eval::value::{Evaluated, NoValue, Value};
use crate::syntax::parse;

impl Evaluator<'_> {
    /// Unknown for any other function.
    pub(super) fn call_on_file(&self, name: &str, arguments: &[Value]) -> Evaluated {
        match (name, arguments) {
            ("file", [path]) => Ok(Value::string(&self.read_text(path)?)),
            ("fileexists", [path]) => self.read_bytes(path).map(|_| Value::Bool(true)),
            ("templatefile", [path, variables]) => self.render(&self.read_text(path)?, variables),
            (_, [path]) => {
                let sibling = if name == "filebase64" {
                    Some("base64encode")
                } else {
                    name.strip_prefix("file")
                };
                let encode = sibling.and_then(encoding::encoder).ok_or(NoValue::Unknown)?;
                Ok(Value::string(&encode(&self.read_bytes(path)?)))
            }
            _ => Err(NoValue::Unknown),
        }
    }

    fn read_bytes(&self, path: &Value) -> Evaluated<Vec<u8>> {
        let path = path.to_text()?;
        sure(!path.starts_with('~'))?;
        let bytes = self.files.and_then(|files| files.read(Path::new(&*path)));
        bytes.filter(|bytes| self.budget.spend(bytes.len())).ok_or(NoValue::Unknown)
    }

    fn read_text(&self, path: &Value) -> Evaluated<String> {
        String::from_utf8(self.read_bytes(path)?).or(Err(NoValue::Invalid))
    }

    fn render(&self, text: &str, variables: &Value) -> Evaluated {
        let template = parse::template(text).ok_or(NoValue::Unknown)?;
        let variables = variables.to_map()?.entries.iter();
        let names: Vec<_> = variables.map(|(name, value)| (&**name, value.clone())).collect();
        // A template sees nothing but what it is given.
        let nowhere = ModuleInstance::new(Vec::new().into());
        EvalScope::new(&nowhere, None).with(&names, |scope| {
            let mut roots =
                Reference::all_in(&template).into_iter().filter_map(|name| name.expr.root());
            sure(roots.all(|root| scope.bound(root).is_some()))?;
            Ok(self.eval(&template, scope))
        })
    }
}
