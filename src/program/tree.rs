//! Formal trees: named slots with finite productions.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::ops::Range;

use serde_json::{Map, Value, json};

use super::router::check_ids;
use super::{Error, Router, Session};

type Assembler<T> = Box<dyn Fn(Vec<T>) -> T + Send + Sync>;
type Filter = Box<dyn Fn(&str, &Value) -> bool + Send + Sync>;
type Validator<T> = Box<dyn Fn(&T) -> Result<(), String> + Send + Sync>;

/// A place in a tree, and the productions that can fill it.
pub struct Slot<T> {
    id: String,
    instructions: String,
    productions: Vec<Production<T>>,
    is_valid: Filter,
    validator: Validator<T>,
}

struct Production<T> {
    key: String,
    description: String,
    children: Vec<String>,
    assemble: Assembler<T>,
}

impl<T> fmt::Debug for Slot<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Slot").field("id", &self.id).finish_non_exhaustive()
    }
}

impl<T> Slot<T> {
    /// A slot with no productions yet. Jev reads `instructions`.
    pub fn new(id: impl Into<String>, instructions: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            instructions: instructions.into(),
            productions: Vec::new(),
            is_valid: Box::new(|_, _| true),
            validator: Box::new(|_| Ok(())),
        }
    }

    /// Adds a production that is a finished value.
    #[must_use]
    pub fn complete(self, key: &str, description: &str, value: T) -> Self
    where
        T: Clone + Send + Sync + 'static,
    {
        self.branch(key, description, &[], move |_| value.clone())
    }

    /// Adds a production whose value `assemble` makes from those of the `children` slots, in order.
    #[must_use]
    pub fn branch(
        mut self,
        key: &str,
        description: &str,
        children: &[&str],
        assemble: impl Fn(Vec<T>) -> T + Send + Sync + 'static,
    ) -> Self {
        self.productions.push(Production {
            key: key.to_owned(),
            description: description.to_owned(),
            children: children.iter().map(|id| (*id).to_owned()).collect(),
            assemble: Box::new(assemble),
        });
        self
    }

    /// Offers a production only if `filter` returns true for its key and the tree's state.
    #[must_use]
    pub fn valid(self, filter: impl Fn(&str, &Value) -> bool + Send + Sync + 'static) -> Self {
        Self { is_valid: Box::new(filter), ..self }
    }

    /// Fails the whole tree with [`Error::Invalid`] if `check` refuses this slot's value.
    #[must_use]
    pub fn validate(
        self,
        check: impl Fn(&T) -> Result<(), String> + Send + Sync + 'static,
    ) -> Self {
        Self { validator: Box::new(check), ..self }
    }

    fn children(&self) -> impl Iterator<Item = &str> {
        self.productions.iter().flat_map(|production| &production.children).map(String::as_str)
    }

    fn router(&self, path: &str, state: &Value) -> Router<usize> {
        let router = Router::new(path, format!("{} (the slot `{path}`)", self.instructions));
        let valid = self.productions.iter().enumerate();
        let valid = valid.filter(|(_, production)| (self.is_valid)(&production.key, state));
        valid.fold(router, |router, (at, it)| router.route(&it.key, &it.description, at))
    }
}

/// Slots that have been checked to form a finite tree.
#[derive(Debug)]
pub struct Tree<T> {
    root: String,
    slots: HashMap<String, Slot<T>>,
}

impl<T> Tree<T> {
    /// Checks the slots: no empty or repeated id, no empty slot, no missing child and no cycle.
    /// The first slot is the root.
    pub fn new(slots: impl IntoIterator<Item = Slot<T>>) -> Result<Self, Error> {
        let slots: Vec<Slot<T>> = slots.into_iter().collect();
        let invalid = |problem: String| Err(Error::Invalid(problem));
        let Some(root) = slots.first().map(|slot| slot.id.clone()) else {
            return invalid("the tree has no slot".to_owned());
        };
        check_ids(slots.iter().map(|slot| &*slot.id), "the tree")?;
        let ids: HashSet<&str> = slots.iter().map(|slot| &*slot.id).collect();
        for slot @ Slot { id, productions, .. } in &slots {
            check_ids(productions.iter().map(|it| &*it.key), &format!("the slot `{id}`"))?;
            if !(1..=255).contains(&productions.len()) {
                return invalid(format!("the slot `{id}` needs 1 to 255 productions"));
            }
            if let Some(child) = slot.children().find(|child| !ids.contains(child)) {
                return invalid(format!(
                    "the slot `{id}` has the child `{child}`, which is missing"
                ));
            }
        }
        if let Some(id) = leads_to_cycle(&slots) {
            return invalid(format!("the slot `{id}` leads to a cycle"));
        }
        Ok(Self { root, slots: slots.into_iter().map(|slot| (slot.id.clone(), slot)).collect() })
    }

    /// Fills the tree level by level. All open slots of a level share a request.
    pub async fn build(&self, session: &Session, state: &Value) -> Result<T, Error> {
        let mut places = vec![(self.root.clone(), &self.slots[&self.root])];
        let mut filled: Vec<(&Production<T>, Range<usize>)> = Vec::new();
        let mut chosen = Map::new();
        let mut depth = 0;
        while filled.len() < places.len() {
            depth += 1;
            session.check_size(places.len(), depth)?;
            let open = places[filled.len()..].iter();
            let routers: Vec<_> = open.map(|(path, slot)| slot.router(path, state)).collect();
            let seen = json!({"input": state, "chosen": chosen});
            for selected in session.select_all(&seen, &routers).await? {
                let (path, slot) = places[filled.len()].clone();
                let production = &slot.productions[selected.value];
                let first = places.len();
                for (at, child) in production.children.iter().enumerate() {
                    places.push((format!("{path}/{at}:{child}"), &self.slots[child]));
                }
                filled.push((production, first..places.len()));
                chosen.insert(path, selected.key.into());
            }
        }
        // Children come after their parent, so going backwards assembles them first.
        let mut values: Vec<Option<T>> = places.iter().map(|_| None).collect();
        for (at, (production, children)) in filled.into_iter().enumerate().rev() {
            let children = values[children].iter_mut().filter_map(Option::take).collect();
            let value = (production.assemble)(children);
            let (path, slot) = &places[at];
            (slot.validator)(&value).map_err(|why| Error::Invalid(format!("`{path}`: {why}")))?;
            values[at] = Some(value);
        }
        values.swap_remove(0).ok_or_else(|| Error::Invalid("the tree has no value".to_owned()))
    }
}

/// Returns a slot that leads to a cycle. It keeps removing slots that have no children left, so any
/// slot that remains has a cycle below it.
fn leads_to_cycle<T>(slots: &[Slot<T>]) -> Option<&str> {
    let mut open: HashSet<&str> = slots.iter().map(|slot| &*slot.id).collect();
    loop {
        let before = open.len();
        for slot in slots.iter().rev() {
            if !slot.children().any(|child| open.contains(child)) {
                open.remove(&*slot.id);
            }
        }
        if open.len() == before {
            return slots.iter().map(|slot| &*slot.id).find(|id| open.contains(id));
        }
    }
}
