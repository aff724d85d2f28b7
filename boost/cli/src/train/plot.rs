//! Learning curves as SVG.

use super::rounds::Curve;
use anyhow::Result;
use plotters::prelude::*;
use warpline_boost::Metric;

const COLOURS: [RGBColor; 2] = [RGBColor(0xd5, 0x5e, 0), RGBColor(0, 0x72, 0xb2)];

fn points(curve: &Curve) -> impl Iterator<Item = (usize, f64)> {
    (1..).zip(curve.values.iter().copied()).filter(|(_, value)| value.is_finite())
}

/// Draws those of the `curves` that are of this very `metric`.
pub fn svg(curves: &[Curve], metric: &Metric) -> Result<String> {
    let curves: Vec<&Curve> = curves.iter().filter(|curve| std::ptr::eq(curve.metric, metric)).collect();
    let values = || curves.iter().flat_map(|curve| points(curve)).map(|(_, value)| value);
    let (low, high) = (values().reduce(f64::min).unwrap_or(0.0), values().reduce(f64::max).unwrap_or(1.0));
    let margin = ((high - low) / 20.0).max(high.abs() * 1e-4).max(1e-9);
    let mut svg = String::new();
    {
        let page = SVGBackend::with_string(&mut svg, (720, 440)).into_drawing_area();
        page.fill(&WHITE)?;
        let mut chart = ChartBuilder::on(&page)
            .margin(20)
            .x_label_area_size(45)
            .y_label_area_size(80)
            .build_cartesian_2d(0..curves[0].values.len().max(1), low - margin..high + margin)?;
        let mut mesh = chart.configure_mesh();
        mesh.axis_style(TRANSPARENT).light_line_style(TRANSPARENT).max_light_lines(1).label_style(("sans-serif", 16));
        mesh.x_desc("round").y_desc(metric.to_string()).draw()?;
        for (curve, colour) in curves.iter().zip(COLOURS) {
            let line = chart.draw_series(LineSeries::new(points(curve), colour.stroke_width(2)))?;
            line.label(curve.rows())
                .legend(move |(x, y)| Rectangle::new([(x, y - 1), (x + 20, y + 1)], colour.filled()));
        }
        let mut legend = chart.configure_series_labels();
        legend.position(SeriesLabelPosition::MiddleRight).label_font(("sans-serif", 16)).draw()?;
        page.present()?;
    }
    Ok(svg)
}
