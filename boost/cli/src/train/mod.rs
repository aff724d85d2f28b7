//! The `train` command.

mod classes;
mod data;
mod memory;
mod plot;
mod report;
mod rounds;
mod unused;

use crate::job::Job;
use crate::log::{Log, counted};
use crate::reader::{Source, companions};
use crate::settings::Settings;
use crate::table::{HELD_OUT, MAIN, Table};
use crate::{files, held_out, models};
use anyhow::{Result, ensure};
use data::Data;
use rounds::History;
use std::time::Instant;
use warpline_boost::{Config, Metric, Model, Trainer, objective};

/// The bins of one column, which bound the categories that a split chooses from.
const MOST_BINS: usize = 256;

/// All that is read before training starts.
struct Inputs {
    config: Config,
    metrics: Vec<Metric>,
    table: Table,
    valid: Option<Table>,
    start: Option<Model>,
}

pub fn run(settings: &Settings, job: &Job, log: &Log) -> Result<()> {
    let prepare = || {
        let device = job.device(settings.device)?;
        let inputs = Inputs::read(settings, job, log)?;
        memory::check(&inputs, &device)?;
        Ok((device, inputs))
    };
    let (device, mut inputs) = job.agree(prepare())?;
    report::tables(&inputs, &job.team, log)?;

    let (clock, start) = (Instant::now(), inputs.start.take());
    let Inputs { config, table, .. } = &inputs;
    let (objective, old_rounds) = (objective::from_config(config)?, start.as_ref().map_or(0, Model::rounds));
    let mut trainer = inputs.training().with_dataset(|data| match start {
        Some(model) => Trainer::resume(&device, config, objective, data, &job.team, model),
        None => Trainer::new(&device, config, objective, data, &job.team),
    })?;
    if let Some(valid) = inputs.validation() {
        valid.with_dataset(|data| trainer.validate_on(data))?;
    }
    let history = History::train(&mut trainer, &inputs, old_rounds, settings, log)?;

    let mut model = trainer.into_model();
    model.truncate(old_rounds + history.kept);
    model.set_feature_names(&table.schema.feature_names)?;
    model.set_layout(table.schema.layout.clone())?;
    let finish = || {
        if let Some(path) = &settings.plot {
            files::write(path, plot::svg(&history.curves, &inputs.metrics[0])?.as_bytes())?;
        }
        files::write(&settings.output, model.to_string().as_bytes())?;
        report::merged_categories(table, &model, log);
        let seconds = clock.elapsed().as_secs_f64();
        log.print(format_args!("trained {} on {} in {seconds:.2} s", counted(history.rounds, "round"), device.name()));
        report::outcome(&history, &model, config, log);
        Ok(())
    };
    if job.is_first() { finish() } else { Ok(()) }
}

impl Inputs {
    fn training(&self) -> Data<'_> {
        Data { table: &self.table, part: MAIN }
    }

    fn validation(&self) -> Option<Data<'_>> {
        let held_out = Data { table: &self.table, part: HELD_OUT };
        let of_file = self.valid.as_ref().map(|table| Data { table, part: MAIN });
        of_file.or((held_out.dealt().rows > 0).then_some(held_out))
    }

    fn read(settings: &Settings, job: &Job, log: &Log) -> Result<Self> {
        check(settings, job)?;
        let (options, mut config) = (&settings.table, settings.config.clone());
        let read = |path, trains, known| {
            Source { path, options, trains, needs_label: true, known, workers: &job.team, log }.read()
        };
        let (start, known) = settings.input_model.as_deref().map(models::read).transpose()?.unzip();
        let mut table = read(&settings.data, true, known.as_ref())?;
        classes::settle(&mut config, &mut table, start.as_ref(), settings, log)?;
        held_out::settle(options.held_out_share, &mut table, start.is_some(), log)?;
        // A split into two groups of categories needs more rows than there are, so the features would go unused.
        if table.parts[MAIN].rows / 2 < config.min_data_per_group && !settings.is_given("max_cat_to_onehot") {
            config.max_cat_to_onehot = MOST_BINS;
        }

        let objective = objective::from_config(&config)?;
        let (classes, metrics) = (objective.output().classes(), metrics(settings, &config)?);
        classes::check_metrics(&metrics, &config, &table)?;
        unused::warn(objective.name().unwrap_or_default(), &metrics, settings, log);
        let needs_metric = settings.plot.is_some() || settings.measuring.patience.is_some();
        ensure!(!(metrics.is_empty() && needs_metric), "--plot and --early-stopping-round need a metric");
        let schema = table.schema.clone();
        let mut valid = settings.valid.as_ref().map(|path| read(path, false, Some(&schema))).transpose()?;

        let (is_grouped, is_ranked) = (table.has_groups, objective.name() == Some("lambdarank"));
        let has_ranking_metric = metrics.iter().any(|metric| is_ranking(&metric.to_string()));
        for (table, needs_groups) in [(Some(&mut table), is_ranked), (valid.as_mut(), is_grouped && has_ranking_metric)]
        {
            let Some(table) = table else { continue };
            if let Some(path) = companions::find(&table.path, "init") {
                table.initial_scores =
                    companions::by_row(&path, table, options.decimal_mark, classes, companions::SCORE)?;
                table.companions.push(path);
            }
            if !table.has_groups {
                let path = table.path.display();
                ensure!(
                    !needs_groups,
                    "{path}: ranking needs groups: give --group-column, or their sizes in {path}.query"
                );
                if has_ranking_metric {
                    log.warn(format_args!("{path}: there are no groups, so all rows are ranked as one"));
                }
            }
        }
        if let Some(valid) =
            valid.as_ref().filter(|valid| valid.initial_scores.is_empty() != table.initial_scores.is_empty())
        {
            log.warn(format_args!(
                "only one of {} and {} has an .init file",
                table.path.display(),
                valid.path.display()
            ));
        }
        Ok(Self { config, metrics, table, valid, start })
    }
}

/// Refuses what can be refused before a table is read.
fn check(settings: &Settings, job: &Job) -> Result<()> {
    let mut config = settings.config.clone();
    config.check()?;
    classes::check_objective(&mut config, settings)?;
    metrics(settings, &config)?;
    ensure!(
        config.bagging_fraction == 1.0 || settings.is_given("bagging_freq"),
        "bagging_fraction (or subsample) samples no rows by itself; set bagging_freq=1 to sample anew each round"
    );
    let has_held_out = settings.table.held_out_share.is_some();
    ensure!(!(has_held_out && settings.valid.is_some()), "give either --valid or --valid-fraction");
    ensure!(
        settings.measuring.patience.is_none() || settings.valid.is_some() || has_held_out,
        "--early-stopping-round needs --valid or --valid-fraction"
    );
    if job.is_first() { files::check(settings) } else { Ok(()) }
}

fn is_ranking(metric: &str) -> bool {
    let name = metric.split(['@', '-']).next().unwrap_or(metric);
    ["ndcg", "map", "pre", "lambdarank", "mean_average_precision"].contains(&name)
}

/// Those that the user named, or else the objective's; a ranking one without `@` at each rank of `eval_at`.
fn metrics(settings: &Settings, config: &Config) -> Result<Vec<Metric>> {
    let (mut names, ranks) = (settings.measuring.metrics.clone(), &settings.measuring.ranks);
    if names.is_empty() {
        let usual = Metric::for_objective(config)?.to_string();
        names.push(usual.split('@').next().filter(|_| !ranks.is_empty()).unwrap_or(&usual).into());
    }
    names.retain(|name| !["none", "null", "na", "custom"].contains(&name.as_str()));
    let at_ranks = |name: String| match ranks.is_empty() || !is_ranking(&name) || name.contains(['@', '-']) {
        true => vec![name],
        false => ranks.iter().map(|rank| format!("{name}@{rank}")).collect(),
    };
    names.into_iter().flat_map(at_ranks).map(|name| Ok(name.parse()?)).collect()
}
