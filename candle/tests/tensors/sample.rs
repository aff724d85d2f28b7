use crate::*;
use warpline_candle::{Error, Sampling, sample};

const PLAIN: Sampling = Sampling { temperature: 1.0, top_k: None, top_p: None };

#[test]
fn tokens_are_drawn_in_proportion_to_their_weights() -> Result<()> {
    const ROWS: usize = 4000;
    let logits = Tensor::new(&[0f32, 1.0, 4.0, 0.0, 2.0, 3.0, 0.0].map(|weight| weight.ln() + 200.0), &DEVICE)?;
    let logits = logits.broadcast_left(ROWS)?;
    for (sampling, weights) in [
        (PLAIN, [0, 1, 4, 0, 2, 3, 0]),
        (Sampling { temperature: 0.5, ..PLAIN }, [0, 1, 16, 0, 4, 9, 0]),
        (Sampling { temperature: 1e-300, ..PLAIN }, [0, 0, 1, 0, 0, 0, 0]),
        (Sampling { temperature: 1e300, ..PLAIN }, [0, 1, 1, 0, 1, 1, 0]),
        (Sampling { top_k: Some(2), ..PLAIN }, [0, 0, 4, 0, 0, 3, 0]),
        (Sampling { top_k: Some(6), ..PLAIN }, [0, 1, 4, 0, 2, 3, 0]),
        (Sampling { top_p: Some(0.75), ..PLAIN }, [0, 0, 4, 0, 2, 3, 0]),
        (Sampling { top_p: Some(1e-30), ..PLAIN }, [0, 0, 1, 0, 0, 0, 0]),
        // The best two have 7/9 of what the top three have.
        (Sampling { top_k: Some(3), top_p: Some(0.75), ..PLAIN }, [0, 0, 4, 0, 0, 3, 0]),
    ] {
        let tokens = sample::<f32>(&logits, sampling, 7)?.to_vec1::<u32>()?;
        for (token, weight) in (0..).zip(weights) {
            let chance = f64::from(weight) / f64::from(weights.iter().sum::<i32>());
            let count = tokens.iter().filter(|&&drawn| drawn == token).count() as f64;
            // The deviation is zero for a token of weight zero.
            let deviation = (ROWS as f64 * chance * (1.0 - chance)).sqrt();
            assert!((count - ROWS as f64 * chance).abs() <= 4.5 * deviation, "{sampling:?}: {count} of token {token}");
        }
    }
    Ok(())
}

#[test]
fn each_row_draws_from_its_own_logits() -> Result<()> {
    let logits = scattered((2, 3, 3000))?;
    let greedy = sample::<f32>(&logits, Sampling { top_p: Some(1e-9), ..PLAIN }, 1)?;
    assert_same(&greedy, &on_cpu(&logits)?.argmax(2)?);
    assert_eq!(sample::<f32>(&logits.get(0)?.get(0)?, Sampling { top_k: Some(5), ..PLAIN }, 1)?.rank(), 0);
    assert_eq!(sample::<f32>(&scattered((0, 9))?, Sampling { top_k: Some(5), ..PLAIN }, 1)?.dims(), [0]);
    Ok(())
}

#[test]
fn the_seed_decides_the_tokens() -> Result<()> {
    let logits = scattered((20, 500))?;
    let tokens = |seed| elements::<u32>(&sample::<f32>(&logits, Sampling::default(), seed)?);
    assert_eq!(tokens(1)?, tokens(1)?);
    assert_ne!(tokens(1)?, tokens(2)?);
    Ok(())
}

#[test]
fn bad_parameters_and_bad_rows_are_errors() -> Result<()> {
    let temperatures = [0.0, -1.0, f64::NAN, f64::INFINITY].map(|temperature| Sampling { temperature, ..PLAIN });
    let shares = [0.0, 1.01, f64::NAN].map(|share| Sampling { top_p: Some(share), ..PLAIN });
    let counts = [0, 4].map(|k| Sampling { top_k: Some(k), ..PLAIN });
    for sampling in temperatures.into_iter().chain(shares).chain(counts) {
        assert!(matches!(sample::<f32>(&scattered(3)?, sampling, 0), Err(Error::InvalidArgument(_))), "{sampling:?}");
    }
    assert!(matches!(sample::<f32>(&scattered((3, 0))?, PLAIN, 0), Err(Error::InvalidArgument(_))));

    for row in [[1.0, -f32::NAN], [1.0, f32::INFINITY], [f32::NEG_INFINITY; 2]] {
        let logits = Tensor::new(&[[0.0, 1.0], row], &DEVICE)?;
        for sampling in [PLAIN, Sampling { top_k: Some(1), ..PLAIN }, Sampling { top_p: Some(0.5), ..PLAIN }] {
            assert!(matches!(sample::<f32>(&logits, sampling, 0), Err(Error::InvalidLogits { row: 1 })), "{row:?}");
        }
    }
    Ok(())
}
