//! Chooses the package, and each helper's purpose and signature, before any body is written.

use std::sync::Arc;

use serde_json::Value;

use super::Brief;
use super::dialect::Dialect;
use super::offer::free_names;
use super::operation::Type;
use super::syntax::{Head, Helper, Node, Package, Source, Variable};
use super::vocabulary::Vocabulary;
use crate::program::{Error, Router, Session};

const MAX_HELPERS: usize = 6;
const MAX_PARAMETERS: usize = 3;
const MAX_MODULES: usize = 3;
const MAIN: &str = "main";

struct Outliner<'a> {
    session: &'a Session,
    brief: &'a Brief,
    vocabulary: &'a Vocabulary,
    source: Source,
}

/// Returns a program whose bodies are still unwritten.
pub(super) async fn outline(
    session: &Session,
    brief: &Brief,
    vocabulary: &Vocabulary,
    dialect: &Arc<Dialect>,
) -> Result<Source, Error> {
    let source = Source {
        dialect: dialect.clone(),
        file_name: brief.file_name().to_owned(),
        package: None,
        helpers: Vec::new(),
        main: vec![Node::unwritten()],
    };
    let mut outliner = Outliner { session, brief, vocabulary, source };
    let question = "How many functions does `task` call for, apart from the main program?";
    let helpers = counts("helpers", question, usize::from(brief.package), MAX_HELPERS);
    let count = session.select(&outliner.state(), &helpers).await?.value;
    if brief.package {
        outliner.add_package(count).await?;
    }
    for index in 0..count {
        outliner.add_helper(index, count).await?;
    }
    Ok(outliner.source)
}

fn counts(id: &str, question: &str, least: usize, most: usize) -> Router<usize> {
    Router::new(id, question).offering((least..=most).map(|n| (n.to_string(), String::new(), n)))
}

/// A choice whose answer is its key.
fn keys(id: String, question: String, keys: impl IntoIterator<Item = String>) -> Router<()> {
    Router::new(id, question).offering(keys.into_iter().map(|key| (key, String::new(), ())))
}

impl Outliner<'_> {
    fn state(&self) -> Value {
        let mut state = self.brief.state("");
        if !self.source.helpers.is_empty() {
            state["functions"] = self.source.summary();
        }
        if let Some(Package { name, modules }) = &self.source.package {
            state["package"] = serde_json::json!({"name": name, "modules": modules});
        }
        state
    }

    async fn pick(&self, router: Router<()>) -> Result<String, Error> {
        Ok(self.session.select(&self.state(), &router).await?.key)
    }

    fn names(&self, taken: &[String]) -> Vec<String> {
        let mut names = free_names(&self.source.dialect, self.vocabulary);
        let helpers = &self.source.helpers;
        names.retain(|name| !taken.contains(name) && helpers.iter().all(|it| it.name != *name));
        names
    }

    /// Types that a caller can always supply and a body can always return.
    fn types(&self) -> Vec<Type> {
        let dialect = &self.source.dialect;
        dialect.types.keys().copied().filter(|ty| Head::simplest(dialect, *ty).is_some()).collect()
    }

    fn type_named(&self, noun: &str) -> Option<Type> {
        self.types().into_iter().find(|ty| ty.noun() == noun)
    }

    async fn add_package(&mut self, helpers: usize) -> Result<(), Error> {
        let stem = self.source.file_name.split('.').next().unwrap_or_default().to_owned();
        let names = self.names(&[stem]).into_iter().chain(["app".to_owned()]);
        let most = MAX_MODULES.min(helpers);
        let routers = [
            keys("package".into(), "Which name fits the package?".into(), names),
            keys(
                "modules".into(),
                "How many modules does the package need?".into(),
                (1..=most).map(|n| n.to_string()),
            ),
        ];
        let answers = self.session.select_all(&self.state(), &routers).await?;
        let mut package = Package { name: answers[0].key.clone(), modules: Vec::new() };
        for number in 1..=answers[1].key.parse().unwrap_or(1) {
            self.source.package = Some(package.clone());
            let names = self.names(&[]).into_iter().chain(["core", "util"].map(String::from));
            let names = names.filter(|name| !package.modules.contains(name));
            let question = format!("Which name fits module {number} of the package?");
            let module = self.pick(keys(format!("module{number}"), question, names)).await?;
            package.modules.push(module);
        }
        self.source.package = Some(package);
        Ok(())
    }

    async fn add_helper(&mut self, index: usize, count: usize) -> Result<(), Error> {
        let id = |part: &str| format!("helper{}.{part}", index + 1);
        let question =
            format!("Which part of `task` is the job of function {} of {count}?", index + 1);
        let clauses = self.vocabulary.clauses.iter().take(60).cloned();
        let clauses = clauses.chain(["a step that the other parts need".to_owned()]);
        let purpose = self.pick(keys(id("purpose"), question, clauses)).await?;

        let it = format!("function {}, whose job is: {purpose}", index + 1);
        let nouns = || self.types().into_iter().map(|ty| ty.noun().to_owned());
        let parameters = self.source.helpers.iter().flat_map(|helper| &helper.parameters);
        let parameters: Vec<String> = parameters.map(|it| it.name.clone()).collect();
        let mut homes =
            self.source.package.as_ref().map(|it| it.modules.clone()).unwrap_or_default();
        homes.push(MAIN.to_owned());
        let routers = [
            keys(id("name"), format!("Which name fits {it}"), self.names(&parameters)),
            keys(
                id("parameters"),
                format!("How many parameters has {it}"),
                (0..=MAX_PARAMETERS).map(|n| n.to_string()),
            ),
            keys(
                id("result"),
                format!("What is returned by {it}"),
                nouns().chain(["nothing".to_owned()]),
            ),
            keys(id("module"), format!("Which module holds {it}"), homes),
        ];
        let answers = self.session.select_all(&self.state(), &routers).await?;
        self.source.helpers.push(Helper {
            name: answers[0].key.clone(),
            purpose,
            parameters: Vec::new(),
            result: self.type_named(&answers[2].key),
            module: Some(answers[3].key.clone()).filter(|module| module != MAIN),
            body: vec![Node::unwritten()],
        });
        for number in 1..=answers[1].key.parse().unwrap_or(0) {
            let parameter = self.parameter(index, &id(&format!("parameter{number}"))).await?;
            self.source.helpers[index].parameters.push(parameter);
        }
        Ok(())
    }

    async fn parameter(&self, helper: usize, id: &str) -> Result<Variable, Error> {
        let Helper { name, parameters, .. } = &self.source.helpers[helper];
        let it = format!("parameter {} of the function `{name}`?", parameters.len() + 1);
        let taken: Vec<String> = parameters.iter().map(|it| it.name.clone()).collect();
        let nouns = self.types().into_iter().map(|ty| ty.noun().to_owned());
        let routers = [
            keys(format!("{id}.name"), format!("Which name fits {it}"), self.names(&taken)),
            keys(format!("{id}.type"), format!("What is passed as {it}"), nouns),
        ];
        let answers = self.session.select_all(&self.state(), &routers).await?;
        Ok(Variable {
            name: answers[0].key.clone(),
            ty: self.type_named(&answers[1].key).unwrap_or(Type::Int),
            // A compiler that folds constants would follow an assignment into a divisor.
            is_assignable: !self.source.dialect.folds_constants,
        })
    }
}
