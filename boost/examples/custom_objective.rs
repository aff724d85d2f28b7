//! Trains with the Huber loss, written as a closure, on labels with wild outliers.

use warpline::Device;
use warpline_boost::{Alone, Config, Dataset, Trainer, objective};

fn main() -> warpline_boost::Result<()> {
    let features: Vec<f64> = (0..5000).map(|row| f64::from(row) / 1000.0).collect();
    let label = |(row, x): (usize, &f64)| x.sin() as f32 + if row % 50 == 0 { 1000.0 } else { 0.0 };
    let labels: Vec<f32> = features.iter().enumerate().map(label).collect();
    let (device, config, data) = (Device::best()?, Config::default(), Dataset::new(&features, &labels)?);

    let limit = 0.5;
    let huber =
        objective::from_closure(0.0, move |score, label| ((score - f64::from(label)).max(-limit).min(limit), 1.0));
    let mut trainer = Trainer::new(&device, &config, huber, &data, &Alone)?;
    for _ in 0..config.num_iterations {
        trainer.step()?;
    }

    println!("sin(1) is {:.3}", 1f64.sin());
    for (loss, model) in [("Huber", trainer.into_model()), ("squared", warpline_boost::train(&device, &config, &data)?)]
    {
        println!("the {loss} loss predicts {:.3}", model.predict(&device, &[1.0])?[0]);
    }
    Ok(())
}
