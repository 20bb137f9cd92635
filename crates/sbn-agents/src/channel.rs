//! What an agent may read of a round. It declares a channel, or a pair of them, as a type.

use sbn_core::lanes::Real;
use sbn_core::play::{Feedback, Information};

/// What a player did and got, which every game shows.
#[derive(Clone, Copy, Debug)]
pub struct Outcome<R> {
    /// The number of the action, or on an interval of the cell that the choice fell in.
    pub action: R,
    /// The number of the action, or on an interval the amount chosen.
    pub choice: R,
    /// The payoff.
    pub payoff: R,
}

/// All that a game showed one player of one round.
#[derive(Clone, Copy, Debug)]
pub struct Observation<'a, R> {
    /// The player's own action and payoff.
    pub own: Outcome<R>,
    /// What each action would have paid.
    pub forgone: Option<&'a [R]>,
    /// The number of the others' profile; see [`Others`](sbn_core::play::Others).
    pub others_actions: Option<R>,
    /// The others' mean payoff.
    pub others_payoffs: Option<R>,
}

impl<R: Real> Observation<'_, R> {
    /// A round of a finite game that showed only the player's own action and payoff.
    #[inline(always)]
    pub fn own(action: R, payoff: R) -> Self {
        let own = Outcome { action, choice: action, payoff };
        Self { own, forgone: None, others_actions: None, others_payoffs: None }
    }
}

/// A part of an [`Observation`].
pub trait Channel: 'static {
    /// What a game must show.
    const NEEDS: Feedback;
    /// What is read if the game shows it.
    const READS: Feedback = Self::NEEDS;
    /// What the agent gets.
    type View<'a, R: Real>;
    /// That part, if the observation has it.
    fn view<'a, R: Real>(observation: &Observation<'a, R>) -> Option<Self::View<'a, R>>;
}

/// What an agent that declares channel `C` gets.
pub type View<'a, C, R> = <C as Channel>::View<'a, R>;

/// The player's own [`Outcome`].
pub struct Own;

impl Channel for Own {
    const NEEDS: Feedback = Feedback::NONE;
    type View<'a, R: Real> = Outcome<R>;

    #[inline(always)]
    fn view<'a, R: Real>(observation: &Observation<'a, R>) -> Option<Outcome<R>> {
        Some(observation.own)
    }
}

macro_rules! channel {
    ($(#[$doc:meta])* $name:ident: $field:ident as $view:ty) => {
        $(#[$doc])*
        pub struct $name;

        impl Channel for $name {
            const NEEDS: Feedback = Feedback::NONE.with(Information::$name);
            type View<'a, R: Real> = $view;

            #[inline(always)]
            fn view<'a, R: Real>(observation: &Observation<'a, R>) -> Option<Self::View<'a, R>> {
                observation.$field
            }
        }
    };
}

channel! {
    /// What each action would have paid: shown, or worked out from the player's own table and the
    /// others' actions.
    Forgone: forgone as &'a [R]
}
channel! {
    /// The number of the others' profile.
    OthersActions: others_actions as R
}
channel! {
    /// The others' mean payoff.
    OthersPayoffs: others_payoffs as R
}

/// A channel that the agent uses if the game shows it.
pub struct IfShown<C>(C);

impl<C: Channel> Channel for IfShown<C> {
    const NEEDS: Feedback = Feedback::NONE;
    const READS: Feedback = C::READS;
    type View<'a, R: Real> = Option<C::View<'a, R>>;

    #[inline(always)]
    fn view<'a, R: Real>(observation: &Observation<'a, R>) -> Option<Self::View<'a, R>> {
        Some(C::view(observation))
    }
}

impl<A: Channel, B: Channel> Channel for (A, B) {
    const NEEDS: Feedback = A::NEEDS.union(B::NEEDS);
    const READS: Feedback = A::READS.union(B::READS);
    type View<'a, R: Real> = (A::View<'a, R>, B::View<'a, R>);

    #[inline(always)]
    fn view<'a, R: Real>(observation: &Observation<'a, R>) -> Option<Self::View<'a, R>> {
        Some((A::view(observation)?, B::view(observation)?))
    }
}

/// The whole observation, for a wrapper to hand on to agents that see `C`.
pub(crate) struct Whole<C>(C);

impl<C: Channel> Channel for Whole<C> {
    const NEEDS: Feedback = C::NEEDS;
    type View<'a, R: Real> = Observation<'a, R>;

    #[inline(always)]
    fn view<'a, R: Real>(observation: &Observation<'a, R>) -> Option<Observation<'a, R>> {
        Some(*observation)
    }
}
