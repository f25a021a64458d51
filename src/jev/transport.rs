//! The services that answer System One questions, and how their formats differ.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Error, PINNED_MODEL, Questions, Usage};

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    clap::ValueEnum,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Transport {
    /// TypeSafe's own API
    #[default]
    Typesafe,
    /// Vercel AI Gateway
    Vercel,
    /// OpenRouter
    Openrouter,
    /// Any server of /v1/systemone, such as llama.cpp, Ollama or vLLM
    SelfHosted,
}

impl Transport {
    pub(crate) fn name(self) -> &'static str {
        self.into()
    }

    pub(crate) fn key_variable(self) -> &'static str {
        match self {
            Self::Typesafe => "TYPESAFE_API_KEY",
            Self::Vercel => "AI_GATEWAY_API_KEY",
            Self::Openrouter => "OPENROUTER_API_KEY",
            Self::SelfHosted => "JEV_SELF_HOSTED_API_KEY",
        }
    }

    pub(super) fn official_url(self) -> Option<&'static str> {
        match self {
            Self::Typesafe => Some("https://api.typesafe.ai"),
            Self::Vercel => Some("https://ai-gateway.vercel.sh"),
            Self::Openrouter => Some("https://openrouter.ai/api"),
            Self::SelfHosted => None,
        }
    }

    pub(super) fn path(self) -> &'static str {
        if self == Self::Vercel { "/v1/evaluate" } else { "/v1/systemone" }
    }

    /// Returns this service's name for one of TypeSafe's models. Any other name is sent as given.
    fn model_id(self, model: &str) -> String {
        match (self, model) {
            (Self::Vercel, "jev-latest") => "typesafe-ai/jev".to_owned(),
            (Self::Vercel, _) if model.starts_with("jev-") => format!("typesafe-ai/{model}"),
            (Self::Openrouter, PINNED_MODEL) => "typesafe/jev-1.13".to_owned(),
            _ => model.to_owned(),
        }
    }

    pub(super) fn request(
        self,
        model: &str,
        state: &Value,
        questions: &Questions,
        zero_retention: bool,
    ) -> Value {
        let questions = questions.to_wire(if self == Self::Vercel { "boolean" } else { "noul" });
        let mut body =
            json!({"model": self.model_id(model), "state": state, "questions": questions});
        match self {
            Self::Vercel if zero_retention => {
                body["providerOptions"] = json!({"gateway": {"zeroDataRetention": true}});
            }
            Self::Openrouter if zero_retention => body["provider"] = json!({"zdr": true}),
            _ => {}
        }
        body
    }

    pub(super) fn usage(self, reply: &Value) -> Usage {
        let usage = &reply["usage"];
        let (input, output) = match self {
            Self::Vercel => ("inputTokens", "outputTokens"),
            _ => ("input_tokens", "output_tokens"),
        };
        let charges = [
            &usage["cost_usd"],
            &usage["cost"],
            &reply["providerMetadata"]["gateway"]["cost"],
            &reply["provider_metadata"]["gateway"]["cost"],
        ];
        let dollars = |value: &Value| value.as_f64().or_else(|| value.as_str()?.parse().ok());
        Usage {
            input_tokens: usage[input].as_u64(),
            output_tokens: usage[output].as_u64(),
            cost_usd: charges.into_iter().find_map(dollars).filter(|c| c.is_finite() && *c >= 0.0),
        }
    }

    /// Returns the reply's answers in TypeSafe's own format.
    pub(super) fn answers(self, model: &str, reply: &Value) -> Result<Value, Error> {
        let is_version =
            model.strip_prefix("jev-").is_some_and(|rest| rest.starts_with(char::is_numeric));
        if self == Self::Typesafe && is_version && reply["model"] != model {
            return Err(Error::ModelMismatch);
        }
        let mut answers = reply["answers"].clone();
        if self != Self::Vercel {
            return Ok(answers);
        }
        let usage = self.usage(reply);
        if usage.input_tokens.is_none() || usage.output_tokens.is_none() {
            return Err(Error::InvalidResponse("the gateway reported no token usage"));
        }
        for (id, answer) in answers.as_object_mut().into_iter().flatten() {
            if answer["type"] == "boolean" {
                *answer = json!({"type": "noul", "noul": answer["probability"]});
            } else if answer.is_object() && answer["confidence"].is_null() {
                answer["confidence"] =
                    reply["providerMetadata"]["typesafe"]["confidence"][id].clone();
            }
        }
        Ok(answers)
    }
}
