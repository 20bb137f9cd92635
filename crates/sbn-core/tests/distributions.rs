//! Distributions against closed forms.

use sbn_core::distribution::*;
use sbn_core::play::{Actions, Others};
use sbn_core::random::Stream;

#[test]
fn logit_survives_large_payoffs() {
    for level in [71.0, 1e6, -1e15] {
        for actions in [2, 5] {
            let mut equal = vec![level; actions];
            logit_in_place(&mut equal, 1e6);
            assert_eq!(equal, vec![1.0 / actions as f64; actions]);
        }
    }
    let (mut pair, mut triple) = ([1e6, 1e6 + 1.0], [0.0, 1e6, -1e6]);
    logit_in_place(&mut pair, 3f64.ln());
    logit_in_place(&mut triple, 10.0);
    assert!((pair[0] - 0.25).abs() < 1e-15 && (pair[1] - 0.75).abs() < 1e-15);
    assert_eq!(triple, [0.0, 1.0, 0.0]);
}

#[test]
fn zero_weights_become_uniform() {
    let mut weights = [0.0; 4];
    normalise(&mut weights);
    assert_eq!(weights, [0.25; 4]);
}

#[test]
fn categorical_sampling_inverts_the_distribution() {
    let drawn = [1e-10, 0.19, 0.21, 0.69, 0.71, 1.0 - 1e-10]
        .map(|u| sample_categorical(&[0.0, 0.2, 0.0, 0.5, 0.3, 0.0], u));
    assert_eq!(drawn, [1.0, 1.0, 3.0, 3.0, 4.0, 4.0]);
}

#[test]
fn normal_draws_follow_box_and_muller() {
    let mut stream = Stream::new(1, [0; 3]);
    let (mut below_one, draws) = (0.0, 200_000);
    for _ in 0..draws {
        let (u, v) = (stream.uniform(), stream.uniform());
        let exact = (-2.0 * u.ln()).sqrt() * ((v - 0.5) * std::f64::consts::PI).sin();
        assert!((sample_normal(u, v) - exact).abs() < 1e-14);
        below_one += f64::from(exact < 1.0) / f64::from(draws);
    }
    assert!((below_one - 0.841345).abs() < 0.003);
    assert!(sample_normal(0.5f64.powi(33), 1.0) < NORMAL_REACH);
}

#[test]
fn counts_have_their_textbook_probabilities() {
    assert!((multinomial(&[2, 1, 0], &[0.5, 0.5, 0.0]) - 0.375).abs() < 1e-15);
    assert!((poisson(2, 1.5) - 1.125 * (-1.5f64).exp()).abs() < 1e-15);
}

#[test]
fn flat_dirichlet_draws_have_beta_margins() {
    let mut stream = Stream::new(2, [0; 3]);
    let above_half = (0..40_000).filter(|_| sample_flat_dirichlet(3, &mut stream)[1] > 0.5).count();
    assert!((above_half as f64 / 40_000.0 - 0.25).abs() < 0.008);
}

#[test]
fn the_dirichlet_quadrature_is_exact_for_cubics() {
    let alphas = [0.3, 2.0, 1.2];
    let total: f64 = alphas.iter().sum();
    let mut moment = 0.0;
    for (step, share) in dirichlet_quadrature(total) {
        for corner in 0..3 {
            let node =
                |k: usize| alphas[k] / total + step * (f64::from(k == corner) - alphas[k] / total);
            moment += share * alphas[corner] / total * node(0).powi(2) * node(1);
        }
    }
    let exact = alphas[0] * (alphas[0] + 1.0) * alphas[1] / (total * (total + 1.0) * (total + 2.0));
    assert!((moment - exact).abs() < 1e-15);
}

#[test]
fn profiles_are_numbered_in_the_order_they_are_listed() {
    for (players, actions, expected) in [(0, 1, 1), (1, 7, 7), (5, 2, 6), (4, 3, 15), (3, 5, 35)] {
        let (others, mut number) = (Others { players, actions }, 0);
        others.for_each_profile(|counts| {
            assert_eq!(counts.iter().sum::<usize>(), players);
            assert_eq!(
                Others::profile(&counts.iter().map(|&count| count as f64).collect::<Vec<_>>()),
                number as f64
            );
            number += 1;
        });
        assert_eq!((number, others.profiles()), (expected, expected));
    }
    assert_eq!(Others { players: 1000, actions: 1000 }.profiles(), usize::MAX);
}

#[test]
fn an_interval_is_equal_cells() {
    let (interval, policy) = (Actions::Interval { low: 2.0, high: 8.0, cells: 3 }, [0.5, 0.0, 0.5]);
    assert_eq!([0.25, 0.75].map(|uniform| interval.sample(&policy, uniform)), [3.0, 7.0]);
    assert_eq!([2.0, 5.0, 8.0].map(|amount| interval.option(amount)), [0.0, 1.0, 2.0]);
}
