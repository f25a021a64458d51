//! Checks whether an evaluation shows that selection is safe and saves money. Every figure is
//! computed again from the report's rows.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::rubric::rubric_sha256;
use super::spans::SourceClass;
use crate::support::files;
use crate::support::hash::sha256;

const VERSION: u64 = 1;
const LARGEST_PROFILE: u64 = 64 << 10;
const LARGEST_REPORT: u64 = 8 << 20;
const MIN_GROUPS: usize = 30;
const ARMS: [&str; 4] = ["baseline", "local", "select", "shadow"];

/// A span is omitted if its score is at most `score` and its confidence is at least `confidence`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Thresholds {
    pub(super) score: f64,
    pub(super) confidence: f64,
}

impl Thresholds {
    pub(super) const LOOSEST: Self = Self { score: 0.25, confidence: 0.9 };
}

/// The agent that reads the evidence.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Workload {
    harness: String,
    harness_version: String,
    primary_model: String,
    primary_provider: String,
}

/// An operator's approval of one exact report.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Profile {
    version: u64,
    /// Relative to the profile's folder, and inside it.
    report_path: PathBuf,
    report_sha256: String,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Report {
    kind: String,
    model: String,
    prompt_rubric_sha256: String,
    threshold_score: f64,
    threshold_confidence: f64,
    source_classes: Vec<SourceClass>,
    provenance: Provenance,
    rows: Vec<Row>,
    #[serde(skip)]
    sha256: String,
}

#[derive(Debug, Deserialize)]
struct Provenance {
    run_mode: String,
    label_method: String,
    split_by: String,
    retention_method: String,
    counterbalanced: bool,
    campaign_cost_usd: f64,
    campaign_budget_usd: f64,
    dataset_sha256: String,
    labels_sha256: String,
    price_snapshot_sha256: String,
    harness: String,
    harness_version: String,
    primary_model: String,
    primary_provider: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Split {
    Development,
    HeldOut,
}

#[derive(Debug, Deserialize)]
struct Row {
    task_id: String,
    group_id: String,
    split: Split,
    source_sha256: String,
    source_class: SourceClass,
    route_verified: bool,
    arms_verified: Vec<String>,
    cache_state: String,
    trial: u32,
    critical_evidence_total: u32,
    critical_evidence_retained: u32,
    baseline_input_tokens: u32,
    baseline_output_tokens: u32,
    selected_input_tokens: u32,
    selected_output_tokens: u32,
    jev_input_tokens: u32,
    jev_output_tokens: u32,
    baseline_success: bool,
    selected_success: bool,
    baseline_total_cost_usd: f64,
    selected_total_cost_usd: f64,
    jev_cost_usd: f64,
    baseline_latency_ms: f64,
    selected_latency_ms: f64,
}

/// One class's held-out figures. A good class cannot make up for a bad one.
#[derive(Debug, Serialize)]
pub(crate) struct Gates {
    source_class: SourceClass,
    held_out_groups: usize,
    critical_facts_lost: u64,
    task_regressions: usize,
    net_tokens_saved: i64,
    net_cost_saved_usd: f64,
    baseline_p95_ms: f64,
    selected_p95_ms: f64,
    pub(crate) failed_gates: Vec<&'static str>,
}

/// Returns the report that a profile approves. Fails if the report has changed since.
pub(crate) fn load(profile_path: &Path) -> anyhow::Result<Report> {
    let (profile, _): (Profile, _) = read_versioned(profile_path, LARGEST_PROFILE)?;
    let path = folder_of(profile_path)?.join(&profile.report_path);
    relative_to_profile(&path, profile_path)?;
    let report = Report::read(&path)?;
    let is_same = report.sha256 == profile.report_sha256;
    ensure!(is_same, "{} has changed since its profile was written", path.display());
    Ok(report)
}

fn folder_of(profile_path: &Path) -> anyhow::Result<PathBuf> {
    let folder = std::path::absolute(profile_path)?.with_file_name("");
    folder.canonicalize().with_context(|| format!("cannot open {}", folder.display()))
}

fn relative_to_profile(report: &Path, profile_path: &Path) -> anyhow::Result<PathBuf> {
    let real =
        report.canonicalize().with_context(|| format!("cannot read {}", report.display()))?;
    let relative = real.strip_prefix(folder_of(profile_path)?).ok();
    Ok(relative.context("the report must be inside its profile's folder")?.to_owned())
}

/// Returns the document, and the hash of its compact form with sorted keys.
fn read_versioned<T: serde::de::DeserializeOwned>(
    path: &Path,
    limit: u64,
) -> anyhow::Result<(T, String)> {
    let text = files::read_text(path, limit)?;
    let parse = || {
        let mut document: Value = serde_json::from_str(&text)?;
        let rule = "`version` must be 1; a later one needs a newer jev";
        ensure!(document["version"] == VERSION, rule);
        document.sort_all_objects();
        Ok((serde_json::from_str(&text)?, sha256(document.to_string())))
    };
    parse().with_context(|| path.display().to_string())
}

impl Report {
    pub(crate) fn read(path: &Path) -> anyhow::Result<Self> {
        let (report, sha256): (Self, _) = read_versioned(path, LARGEST_REPORT)?;
        report
            .check_method()
            .and_then(|()| report.check_rows())
            .context(path.display().to_string())?;
        Ok(Self { sha256, ..report })
    }

    pub(crate) fn write_profile(&self, report_path: &Path, path: &Path) -> anyhow::Result<()> {
        let profile = Profile {
            version: VERSION,
            report_path: relative_to_profile(report_path, path)?,
            report_sha256: self.sha256.clone(),
        };
        Ok(files::create_private(path, serde_json::to_string_pretty(&profile)? + "\n")?)
    }

    pub(crate) fn gates(&self) -> Vec<Gates> {
        self.source_classes.iter().map(|class| Gates::of(*class, &self.rows)).collect()
    }

    pub(crate) fn check_gates(&self) -> anyhow::Result<()> {
        match self.gates().into_iter().find(|gates| !gates.failed_gates.is_empty()) {
            Some(gates) => bail!("the report fails: {}", gates.failed_gates.join(", ")),
            None => Ok(()),
        }
    }

    /// Returns the thresholds to use. Fails unless the report covers this model, class and
    /// workload.
    pub(super) fn thresholds_for(
        &self,
        model: &str,
        class: SourceClass,
        workload: Option<&Workload>,
    ) -> anyhow::Result<Thresholds> {
        self.check_gates()?;
        ensure!(self.model == model, "the report is for another Jev model");
        ensure!(self.source_classes.contains(&class), "the report does not cover this class");
        let same_workload = workload == Some(&self.workload());
        ensure!(same_workload, "the call's workload is missing, or is not the report's");
        Ok(Thresholds { score: self.threshold_score, confidence: self.threshold_confidence })
    }

    fn workload(&self) -> Workload {
        Workload {
            harness: self.provenance.harness.clone(),
            harness_version: self.provenance.harness_version.clone(),
            primary_model: self.provenance.primary_model.clone(),
            primary_provider: self.provenance.primary_provider.clone(),
        }
    }

    fn check_method(&self) -> anyhow::Result<()> {
        let provenance = &self.provenance;
        let loosest = Thresholds::LOOSEST;
        let hashes = [
            &provenance.dataset_sha256,
            &provenance.labels_sha256,
            &provenance.price_snapshot_sha256,
        ];
        let names = [
            &provenance.harness,
            &provenance.harness_version,
            &provenance.primary_model,
            &provenance.primary_provider,
        ];
        let is_vague = |class: &_| matches!(class, SourceClass::Auto | SourceClass::Unknown);
        let classes = &self.source_classes;
        require_all([
            (self.kind == "jev_selection_evaluation", "`kind` must be jev_selection_evaluation"),
            (self.prompt_rubric_sha256 == rubric_sha256(), "it evaluates another rubric"),
            (
                (0.0..=loosest.score).contains(&self.threshold_score),
                "`threshold_score` must be 0 to 0.25",
            ),
            (
                (loosest.confidence..=1.0).contains(&self.threshold_confidence),
                "`threshold_confidence` must be 0.9 to 1",
            ),
            (
                !classes.is_empty() && !classes.iter().any(is_vague),
                "`source_classes` must name classes",
            ),
            (provenance.run_mode == "live", "`run_mode` must be live"),
            (
                matches!(provenance.label_method.as_str(), "human" | "deterministic"),
                "`label_method` must be human or deterministic",
            ),
            (provenance.split_by == "task", "`split_by` must be task"),
            (
                provenance.retention_method == "source_spans_v1",
                "`retention_method` must be source_spans_v1",
            ),
            (provenance.counterbalanced, "the arms' order must be counterbalanced"),
            (
                (0.0..=provenance.campaign_budget_usd).contains(&provenance.campaign_cost_usd),
                "the campaign's cost must be within its budget",
            ),
            (hashes.iter().all(|hash| is_sha256(hash)), "the provenance needs its three hashes"),
            (names.iter().all(|name| !name.trim().is_empty()), "the workload must be named"),
        ])
    }

    fn check_rows(&self) -> anyhow::Result<()> {
        let mut tasks = HashSet::new();
        let mut splits = HashMap::new();
        let mut groups = HashMap::new();
        for (index, row) in self.rows.iter().enumerate() {
            let mut arms = row.arms_verified.clone();
            arms.sort();
            let total = row.critical_evidence_total;
            let retained = row.critical_evidence_retained;
            let split = *splits.entry(&row.group_id).or_insert(row.split);
            let group = *groups.entry(&row.source_sha256).or_insert(&row.group_id);
            require_all([
                (tasks.insert(&row.task_id), "its task appears twice"),
                (split == row.split, "its group is in both splits"),
                (*group == row.group_id, "its source is in two groups"),
                (is_sha256(&row.source_sha256), "`source_sha256` is not a SHA-256 hash"),
                (row.route_verified && arms == ARMS, "its route and four arms must be verified"),
                (
                    matches!(row.cache_state.as_str(), "cold" | "warm" | "mixed") && row.trial > 0,
                    "it needs a cache state and a trial number",
                ),
                (total > 0 && retained <= total, "its counts of critical evidence are impossible"),
                (
                    (0.0..=row.selected_total_cost_usd).contains(&row.jev_cost_usd),
                    "the selected cost must include Jev's",
                ),
                (
                    row.baseline_latency_ms > 0.0 && row.selected_latency_ms > 0.0,
                    "its latencies must be positive",
                ),
            ])
            .with_context(|| format!("rows[{index}]"))?;
        }
        Ok(())
    }
}

impl Gates {
    fn of(source_class: SourceClass, rows: &[Row]) -> Self {
        let counts = |row: &&Row| row.split == Split::HeldOut && row.source_class == source_class;
        let rows = rows.iter().filter(counts);
        let sum = |tokens: &[u32]| tokens.iter().copied().map(i64::from).sum::<i64>();
        let saved = |row: &Row| {
            sum(&[row.baseline_input_tokens, row.baseline_output_tokens])
                - sum(&[row.selected_input_tokens, row.selected_output_tokens])
                - sum(&[row.jev_input_tokens, row.jev_output_tokens])
        };
        let lost = |row: &Row| row.critical_evidence_total - row.critical_evidence_retained;
        let cheaper = |row: &Row| row.baseline_total_cost_usd - row.selected_total_cost_usd;
        let regressed = |row: &&Row| row.baseline_success && !row.selected_success;
        let gates = Self {
            source_class,
            held_out_groups: rows.clone().map(|row| &row.group_id).collect::<HashSet<_>>().len(),
            critical_facts_lost: rows.clone().map(lost).map(u64::from).sum(),
            task_regressions: rows.clone().filter(regressed).count(),
            net_tokens_saved: rows.clone().map(saved).sum(),
            net_cost_saved_usd: (rows.clone().map(cheaper).sum::<f64>() * 1e9).round() / 1e9,
            baseline_p95_ms: p95(rows.clone().map(|row| row.baseline_latency_ms).collect()),
            selected_p95_ms: p95(rows.map(|row| row.selected_latency_ms).collect()),
            failed_gates: Vec::new(),
        };
        let checks = [
            (gates.held_out_groups >= MIN_GROUPS, "too_few_groups"),
            (gates.critical_facts_lost == 0, "critical_fact_lost"),
            (gates.task_regressions == 0, "task_regression"),
            (gates.net_tokens_saved > 0, "no_tokens_saved"),
            (gates.net_cost_saved_usd > 0.0, "no_cost_saved"),
            (gates.selected_p95_ms <= gates.baseline_p95_ms, "slower_at_p95"),
        ];
        let failed = checks.into_iter().filter(|(holds, _)| !holds).map(|(_, name)| name);
        Self { failed_gates: failed.collect(), ..gates }
    }
}

fn p95(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    let rank = (values.len() * 95).div_ceil(100);
    values.get(rank.saturating_sub(1)).copied().unwrap_or_default()
}

fn is_sha256(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

fn require_all<const N: usize>(rules: [(bool, &'static str); N]) -> anyhow::Result<()> {
    rules.into_iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, rule)| bail!(rule))
}
