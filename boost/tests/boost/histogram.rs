use crate::common::*;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use warpline::prelude::*;
use warpline_boost::Result;
use warpline_boost::histogram::{BinMatrix, Gradients, Histogram};

struct Problem {
    bins: usize,
    /// `[feature][row]`.
    columns: Vec<u8>,
    gradients: Vec<f32>,
    /// Empty if every hessian is `constant`.
    hessians: Vec<f32>,
    constant: f32,
    rows: Option<Vec<u32>>,
    mask: Option<Vec<bool>>,
}

impl Problem {
    fn random(seed: u64, bins: usize, rows: usize, features: usize) -> Self {
        let mut random = SmallRng::seed_from_u64(seed);
        Self {
            bins,
            columns: (0..rows * features).map(|_| random.random_range(0..bins) as u8).collect(),
            gradients: (0..rows).map(|_| random.random_range(-1.0..1.0)).collect(),
            hessians: (0..rows).map(|_| random.random_range(0.0..1.0)).collect(),
            constant: 0.3,
            rows: Some((0..rows as u32).rev().filter(|_| random.random_bool(0.6)).collect()),
            mask: Some((0..features).map(|_| random.random_bool(0.7)).collect()),
        }
    }

    fn on(&self, device: &Device) -> Result<Histogram> {
        let (rows, mut columns) = (self.gradients.len(), self.columns.clone());
        if self.bins == 16 {
            let pack = |pair: &[u8]| pair[0] | pair.get(1).unwrap_or(&0) << 4;
            columns = columns.chunks(rows).flat_map(|column| column.chunks(2).map(pack)).collect();
        }
        let matrix = BinMatrix::new(device.upload(&columns)?.slice(..), rows, self.columns.len() / rows, self.bins)?;
        let gradients = device.upload(&self.gradients)?;
        let gradients = match self.hessians.is_empty() {
            true => Gradients::with_constant_hessian(gradients.slice(..), self.constant),
            false => Gradients::new(gradients.slice(..), device.upload(&self.hessians)?.slice(..)),
        }?;
        let list = self.rows.as_ref().map(|rows| device.upload(rows)).transpose()?;
        Histogram::new(
            &device.new_stream()?,
            &matrix,
            &gradients,
            list.as_ref().map(|list| list.slice(..)),
            self.mask.as_deref(),
        )
    }

    fn hessian(&self, row: usize) -> f64 {
        self.hessians.get(row).copied().unwrap_or(self.constant).into()
    }

    fn expected(&self) -> Vec<[f64; 2]> {
        let len = self.gradients.len();
        let mut sums = vec![[0.0; 2]; self.columns.len() / len * self.bins];
        let rows = self.rows.clone().unwrap_or_else(|| (0..len as u32).collect());
        for (feature, column) in self.columns.chunks(len).enumerate() {
            for row in
                rows.iter().map(|&row| row as usize).filter(|_| self.mask.as_ref().is_none_or(|mask| mask[feature]))
            {
                let cell = &mut sums[feature * self.bins + usize::from(column[row])];
                *cell = [cell[0] + f64::from(self.gradients[row]), cell[1] + self.hessian(row)];
            }
        }
        sums
    }

    /// Every device must give the same bits, within 1e-9 of all magnitudes of `want`.
    fn check(&self, devices: &[Device], want: &[[f64; 2]], what: &str) {
        let sums: Vec<_> =
            devices.iter().map(|device| self.on(device).unwrap().sums().unwrap().to_vec().unwrap()).collect();
        assert!(sums.iter().all(|other| *other == sums[0]), "{what}: the devices differ");
        let gradients: f64 = self.gradients.iter().map(|&gradient| f64::from(gradient.abs())).sum();
        let hessians: f64 = (0..self.gradients.len()).map(|row| self.hessian(row).abs()).sum();
        for (side, magnitudes) in [gradients, hessians].into_iter().enumerate() {
            let of_side = |sums: &[[f64; 2]]| sums.iter().map(|cell| cell[side]).collect::<Vec<_>>();
            assert_close(&of_side(&sums[0]), &of_side(want), [0.0, 1e-9 * magnitudes], what);
        }
    }
}

#[test]
fn matches_lightgbm() {
    for case in cases("histograms.json", "cases") {
        let problem = Problem {
            bins: count(&case["num_bins"]),
            columns: list(&case["bins"]),
            gradients: list(&case["grad"]),
            hessians: list(&case["hess"]),
            constant: 1.0,
            rows: case["rows"].is_array().then(|| list(&case["rows"])),
            mask: None,
        };
        problem.check(&devices(), list::<f64>(&case["histogram"]).as_chunks().0, &case["name"].to_string());
    }
}

#[test]
fn all_24_variants_match_a_plain_loop() {
    for variant in 0..24 {
        let features = [1, 5, 11, 28, 32, 35, 70][variant % 7];
        let mut problem = Problem::random(variant as u64, [16, 64, 256][variant / 8], 12_000 / features + 1, features);
        problem.rows.take_if(|_| variant & 1 == 0);
        problem.mask.take_if(|_| variant & 2 == 0);
        problem.hessians.retain(|_| variant & 4 == 0);
        problem.check(&devices(), &problem.expected(), &format!("variant {variant}"));
    }
}

#[test]
fn sums_of_extreme_values_in_one_bin_neither_overflow_nor_vanish() {
    let patterns: [fn(usize) -> f32; 5] = [
        |_| -1.0,
        |_| f32::MAX,
        |_| 1e-42,
        |row| if row == 3 { -1e6 } else { 1e-3 },
        |row| f32::from(row % 50 == 0) - 0.02,
    ];
    for (rows, devices) in [(3000, devices()), (5_000_000, fast_devices())] {
        for (index, pattern) in patterns.into_iter().enumerate() {
            let gradients: Vec<f32> = (0..rows).map(pattern).collect();
            let hessians = gradients.iter().map(|gradient| -gradient).filter(|_| index != 4).collect();
            let problem = Problem {
                bins: 64,
                columns: vec![63; rows],
                gradients,
                hessians,
                constant: 2.5,
                rows: None,
                mask: None,
            };
            problem.check(&devices, &problem.expected(), &format!("pattern {index} on {rows} rows"));
        }
    }
}

#[test]
fn long_spans_keep_their_high_words_apart() {
    // An outlier leaves no room to pair the high words.
    let mut problem = Problem::random(1, 256, 70_000, 1);
    (problem.gradients[5], problem.rows, problem.mask) = (-3e4, None, None);
    problem.check(&devices(), &problem.expected(), "hessians by row");
    problem.hessians.clear();
    problem.check(&devices(), &problem.expected(), "one hessian");
}

#[test]
fn subtraction_gives_the_other_child_exactly() {
    for device in devices() {
        let of = |rows: std::ops::Range<u32>| {
            Problem { rows: Some(rows.collect()), ..Problem::random(3, 64, 500, 6) }.on(&device).unwrap()
        };
        let mut parent = of(0..400);
        parent.subtract(&of(0..150)).unwrap();
        parent.subtract(&of(0..0)).unwrap();
        assert_eq!(parent.sums().unwrap().to_vec().unwrap(), of(150..400).sums().unwrap().to_vec().unwrap());
        assert_refused(parent.subtract(&Problem::random(3, 16, 500, 6).on(&device).unwrap()), "different matrices");
    }
}

#[test]
fn bad_input_is_refused() {
    for device in devices() {
        let refuses = |spoil: fn(&mut Problem), words| {
            let mut problem = Problem::random(0, 64, 100, 2);
            problem.mask = None;
            spoil(&mut problem);
            assert_refused(problem.on(&device).and_then(|histogram| Ok(histogram.sums()?.to_vec()?)), words);
        };
        refuses(|problem| problem.rows = Some(vec![3, 100]), "index 100 is out of range");
        refuses(|problem| problem.columns[7] = 64, "not below 64");
        refuses(|problem| problem.bins = 32, "16, 64 or 256");
        refuses(|problem| problem.hessians[0] = f32::NAN, "infinite or NaN");
        refuses(|problem| problem.hessians.truncate(99), "expected 100 hessians");
        refuses(|problem| problem.mask = Some(vec![true]), "feature mask");
    }
}
