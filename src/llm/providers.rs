//! Sends a request through the API that its model speaks.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::failure::Failure;
use super::http::{self, Http};
use super::message::{OnText, Reply, Request};
use super::model::Model;
use super::scripted::Script;
use super::settings::{Api, LlmSettings};
use super::{anthropic, openai};
use crate::support::secret::Secret;

pub(crate) struct Providers {
    http: Http,
    keys: BTreeMap<String, Secret>,
    script: Option<Script>,
    settings: LlmSettings,
}

impl Providers {
    /// `keys` maps the name of each key variable to its value.
    pub(crate) fn new(
        settings: &LlmSettings,
        root: &Path,
        keys: BTreeMap<String, Secret>,
    ) -> Result<Self> {
        let script = settings.script.as_ref().map(|path| Script::load(&root.join(path)));
        Ok(Self {
            http: Http::default(),
            keys,
            script: script.transpose()?,
            settings: settings.clone(),
        })
    }

    fn key(&self, model: &Model) -> Option<&Secret> {
        self.keys.get(model.key_variable.as_ref()?)
    }

    /// Fails if `model` lacks the key or the script that it needs.
    pub(crate) fn check(&self, model: &Model) -> Result<()> {
        if model.api == Api::Scripted {
            self.script.as_ref().context("the scripted provider needs llm.script")?;
        }
        ensure!(
            !model.needs_key || self.key(model).is_some(),
            "{} needs {}. Set it, or name another server with --provider, --base-url and --model; \
             `jev demo` needs no key",
            model.id,
            model.key_variable.as_deref().unwrap_or("the variable that api_key_env names"),
        );
        Ok(())
    }

    /// Makes one attempt. Every request passes here, so this is where clearance is enforced.
    pub(crate) async fn send(
        &self,
        model: &Model,
        request: &Request,
        on_text: OnText<'_>,
    ) -> Result<Reply, Failure> {
        if request.tier > model.clearance {
            return Err(Failure::permanent("it is not eligible for content this sensitive"));
        }
        let key = self.key(model);
        match (model.api, &self.script) {
            (Api::Anthropic, _) => {
                let post = anthropic::post(&self.http, model, key, request, &self.settings)?;
                http::stream::<anthropic::Stream>(post, on_text).await
            }
            (Api::Openai, _) => {
                let post = openai::post(&self.http, model, key, request, &self.settings)?;
                http::stream::<openai::Stream>(post, on_text).await
            }
            (Api::Scripted, Some(script)) => script.next(request, on_text),
            (Api::Scripted, None) => Err(Failure::permanent("it has no script")),
        }
    }
}
