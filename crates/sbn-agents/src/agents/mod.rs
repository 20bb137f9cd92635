//! The registered agents, a file each. Equation numbers are those of Chen, Chen and Levine (2015).

use std::sync::{Arc, PoisonError, RwLock};

use sbn_core::names::hint;

use crate::{AgentError, Model};

macro_rules! registry {
    ($($file:ident::$rule:ident,)*) => {
        $(mod $file;)*
        $(pub use $file::$rule;)*

        /// Every registered agent.
        pub fn all() -> Vec<Arc<dyn Model>> {
            vec![$(Arc::new(<$rule>::default())),*]
        }
    };
}

registry! {
    random::Random,
    brl::Brl,
    arl::Arl,
    nrl::Nrl,
    fp::Fp,
    sfp::Sfp,
    mfp::Mfp,
    cfp::Cfp,
    cap::Cap,
    nfp::Nfp,
    ewa::Ewa,
    stewa::Stewa,
    hmp::Hmp,
    chmp::Chmp,
    hfp::Hfp,
    sbn::Sbn,
    sbn_plus::SbnPlus,
    sampler::Sampler,
    ibl::Ibl,
    isaw::Isaw,
    bisaw::Bisaw,
    impulse::Impulse,
    delta::Delta,
    wsls::Wsls,
    repeat::Repeat,
}

static GUESTS: RwLock<Vec<Arc<dyn Model>>> = RwLock::new(Vec::new());

/// Lets names and model files refer to an agent of your own, anywhere in this process. It replaces an
/// earlier one of its name.
pub fn add(model: Arc<dyn Model>) -> Result<(), AgentError> {
    let name = model.card().name;
    if all().iter().any(|known| known.card().name.eq_ignore_ascii_case(name)) {
        return Err(AgentError::NameTaken(name));
    }
    let mut guests = GUESTS.write().unwrap_or_else(PoisonError::into_inner);
    guests.retain(|guest| !guest.card().name.eq_ignore_ascii_case(name));
    guests.push(model);
    Ok(())
}

/// The registered or [added](add) agent of a name, in any letter case.
pub fn find(name: &str) -> Result<Arc<dyn Model>, AgentError> {
    let known = [all(), GUESTS.read().unwrap_or_else(PoisonError::into_inner).clone()].concat();
    known.iter().find(|model| model.card().name.eq_ignore_ascii_case(name)).cloned().ok_or_else(
        || {
            let hint = hint(name, known.iter().map(|model| model.card().name));
            AgentError::UnknownAgent { name: name.into(), hint }
        },
    )
}
