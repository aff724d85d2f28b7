//! Several workers, as threads. `ci.sh` runs real MPI ranks.

use crate::common::*;
use std::cell::Cell;
use warpline::Device;
use warpline_boost::{Alone, Config, Dataset, Error, Result, Team, Trainer, Workers, objective};

/// Workers of a user's own, whose histograms go through the host.
struct OwnTransport<'a>(&'a Team);

impl Workers for OwnTransport<'_> {
    fn rank(&self) -> usize {
        self.0.rank()
    }

    fn count(&self) -> usize {
        self.0.size()
    }

    fn sum(&self, values: &mut [i64]) -> Result<()> {
        self.0.sum(values)
    }

    fn gather(&self, bytes: &[u8]) -> Result<Vec<Vec<u8>>> {
        self.0.gather(bytes)
    }
}

/// Each worker's model and metrics. If the rows `are_grouped`, the second feature is categorical too.
fn train_on(
    count: usize,
    config: &Config,
    rows: usize,
    are_grouped: bool,
    metrics: [&str; 2],
) -> Vec<(String, [f64; 2])> {
    const WIDTH: usize = 3;
    let (mut features, labels) = random_table(5, rows, WIDTH);
    features.iter_mut().skip(1).step_by(WIDTH).for_each(|value| *value += 2.0 * f64::from(are_grouped));
    let all: Vec<usize> = (0..rows).collect();
    let groups: Vec<&[usize]> = all.chunk_by(|_, next| are_grouped && next % 17 != 0 && next % 23 != 0).collect();
    let work = |team: &Team| {
        let own_groups = || groups.iter().skip(team.rank()).step_by(count);
        let own = || own_groups().flat_map(|group| group.iter().copied());
        let features: Vec<f64> = own().flat_map(|row| &features[row * WIDTH..][..WIDTH]).copied().collect();
        let (labels, weights): (Vec<f32>, Vec<f32>) =
            own().map(|row| (labels[row], 0.1 + (row % 13) as f32 / 3.0)).unzip();
        let mut data = Dataset::new(&features, &labels).unwrap().with_weights(&weights).unwrap();
        if are_grouped {
            let sizes: Vec<usize> = own_groups().map(|group| group.len()).collect();
            data = data.with_groups(&sizes).unwrap().with_categorical_features(&[1]).unwrap();
        }
        let workers: &dyn Workers = if count == 2 { &OwnTransport(team) } else { team };
        let mut trainer = Trainer::new(&team.device()?, config, objective::from_config(config)?, &data, workers)?;
        assert!((0..3).all(|_| trainer.step().unwrap()));
        let metrics = metrics.map(|name| trainer.training_metric(&name.parse().unwrap()).unwrap());
        Ok::<_, Error>((trainer.into_model().to_string(), metrics))
    };
    Team::on_threads(&(0..count).map(|_| Device::best().unwrap()).collect::<Vec<_>>(), work).unwrap()
}

#[test]
fn any_number_of_workers_gives_one_model() {
    const SAMPLED: &str = "bagging_fraction=0.7 bagging_freq=2 feature_fraction=0.7 min_data_per_group=10";
    // The first has bins from a sample, and those of a few rows have a worker with none.
    for (objective, more, rows, are_grouped, count, metrics) in [
        ("regression", "", 250_000, false, 3, ["rmse", "ndcg@50"]),
        ("multiclass", "num_class=3", 1001, false, 4, ["mlogloss", "auc"]),
        ("binary", "", 1001, false, 2, ["error", "aucpr"]),
        ("regression", "", 6, false, 7, ["mae", "ndcg"]),
        ("quantile", SAMPLED, 2500, false, 3, ["quantile", "huber"]),
        ("lambdarank", SAMPLED, 2500, true, 3, ["ndcg@3", "map"]),
        ("lambdarank", SAMPLED, 40, true, 5, ["ndcg", "pre@2"]),
    ] {
        let config =
            configured(&format!("objective={objective} is_unbalance=true min_data=1 min_data_in_bin=1 {more}"));
        let (model, values) = train_on(1, &config, rows, are_grouped, metrics).remove(0);
        for (other_model, other_values) in train_on(count, &config, rows, are_grouped, metrics) {
            assert!(other_model == model, "{objective} on {count} workers");
            assert_close(&other_values, &values, [1e-12, 0.0], objective);
        }
    }
}

/// The only worker, whose link breaks after this many calls.
struct Breaking(Cell<usize>);

impl Breaking {
    fn call(&self) -> Result<()> {
        self.0.set(self.0.get().checked_sub(1).ok_or_else(|| Error::custom("the link is down"))?);
        Ok(())
    }
}

impl Workers for Breaking {
    fn rank(&self) -> usize {
        0
    }

    fn count(&self) -> usize {
        1
    }

    fn sum(&self, _: &mut [i64]) -> Result<()> {
        self.call()
    }

    fn gather(&self, bytes: &[u8]) -> Result<Vec<Vec<u8>>> {
        self.call().and_then(|()| Alone.gather(bytes))
    }
}

#[test]
fn a_failure_of_the_workers_is_returned_wherever_it_comes() {
    let ((features, labels), config) = (random_table(5, 100, 2), Config::default());
    let data = Dataset::new(&features, &labels).unwrap();
    let run = |workers: &Breaking| {
        let mut trainer = Trainer::new(&Device::cpu(), &config, objective::from_config(&config)?, &data, workers)?;
        trainer.step()?;
        trainer.training_metric(&"rmse".parse()?)
    };
    let sound = Breaking(Cell::new(usize::MAX));
    run(&sound).unwrap();
    let calls = usize::MAX - sound.0.get();
    assert!(calls > 5);
    for calls in 0..calls {
        assert_eq!(run(&Breaking(Cell::new(calls))).unwrap_err().to_string(), "the link is down");
    }
}
