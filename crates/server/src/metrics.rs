//! What a server has done, for Prometheus.

use std::{
    sync::{Mutex, PoisonError},
    time::Duration,
};

use foldhash::HashMap;
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::{ConstCounter, Counter},
        family::Family,
        gauge::ConstGauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};
use skillwire_catalog::{Catalog, Skill, Snapshot};

/// Each is a time series.
const MOST_SKILLS: usize = 100_000;

type Labels<const N: usize> = [(&'static str, &'static str); N];

pub(crate) struct Metrics {
    requests: Family<Labels<2>, Counter>,
    latency: Family<Labels<1>, Histogram, fn() -> Histogram>,
    /// By path.
    loads: Mutex<HashMap<Box<str>, u64>>,
}

impl Default for Metrics {
    fn default() -> Self {
        let latency = Family::new_with_constructor(
            (|| Histogram::new(exponential_buckets(1e-4, 4.0, 9))) as _,
        );
        Self { requests: Family::default(), latency, loads: Mutex::default() }
    }
}

impl Metrics {
    /// `method` is from the table, so a client cannot make up series.
    pub(crate) fn request(&self, method: &'static str, is_error: bool, took: Duration) {
        let outcome = if is_error { "error" } else { "ok" };
        self.requests.get_or_create(&[("method", method), ("outcome", outcome)]).inc();
        self.latency.get_or_create(&[("method", method)]).observe(took.as_secs_f64());
    }

    pub(crate) fn load(&self, skill: &Skill) {
        let mut loads = self.loads.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(count) = loads.get_mut(skill.path()) {
            *count += 1;
        } else if loads.len() < MOST_SKILLS {
            loads.insert(skill.path().into(), 1);
        }
    }

    /// In the OpenMetrics text format. It names only skills of `visible`.
    pub(crate) fn encode(&self, catalog: &Catalog, visible: &Snapshot) -> String {
        let loads = Family::<[(&str, String); 1], Counter>::default();
        for (path, count) in self.loads.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            if visible.get(path).is_some() {
                // A path holds no backslash and no line end.
                loads.get_or_create(&[("skill", path.replace('"', "\\\""))]).inc_by(*count);
            }
        }
        let all = catalog.current().unwrap_or_default();
        let gauge = |number: usize| ConstGauge::new(number as i64);
        let mut registry = Registry::with_prefix("skillwire");
        registry.register("requests", "Requests answered", self.requests.clone());
        registry.register("request_duration_seconds", "Time to answer", self.latency.clone());
        registry.register("skill_loads", "Times that a skill's instructions were sent", loads);
        registry.register(
            "reloads",
            "Changes to the catalog since its first scan",
            ConstCounter::new(catalog.reloads()),
        );
        registry.register("skills_served", "Skills in the catalog", gauge(all.skills().count()));
        registry.register(
            "skills_repaired",
            "Skills served otherwise than written",
            gauge(all.repaired()),
        );
        registry.register("skills_skipped", "Skills that cannot be served", gauge(all.skipped()));
        let mut text = String::new();
        encode(&mut text, &registry).expect("a string takes any text");
        text
    }
}
