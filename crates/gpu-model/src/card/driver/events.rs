//! Events, on which the program's threads sleep until the card interrupts.

use std::{
    collections::BTreeMap,
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use super::call::{Answer, require};
use crate::card::{abi, system::UserBytes, wx3200};

/// Events that no signal can set have numbers from here on.
const FIRST_OTHER: u32 = 1 << 30;
const PAGE_OFFSET: u64 = 2 << 62 | (wx3200::GPU_ID as u64) << 46;

struct Event {
    is_set: bool,
    resets_itself: bool,
    /// One more than how often it has been set. A waiter that knows an earlier age has missed something.
    age: u64,
    waiters: u32,
}

type Events = BTreeMap<u32, Event>;

static EVENTS: Mutex<Events> = Mutex::new(BTreeMap::new());
static CHANGED: Condvar = Condvar::new();

fn events() -> MutexGuard<'static, Events> {
    EVENTS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn create(call: &mut abi::CreateEvent) -> Answer {
    let is_signal = matches!(call.event_type, abi::KFD_IOC_EVENT_SIGNAL | abi::KFD_IOC_EVENT_DEBUG_EVENT);
    let (mut events, mut ids) =
        (events(), if is_signal { 1..abi::KFD_SIGNAL_EVENT_LIMIT } else { FIRST_OTHER..u32::MAX });
    let id = ids.find(|id| !events.contains_key(id)).ok_or(abi::ENOSPC)?;
    events.insert(id, Event { is_set: false, resets_itself: call.auto_reset != 0, age: 1, waiters: 0 });
    (call.event_id, call.event_trigger_data) = (id, id);
    if is_signal {
        (call.event_page_offset, call.event_slot_index) = (PAGE_OFFSET, id);
    }
    Ok(())
}

pub fn destroy(id: u32) -> Answer {
    require(events().remove(&id).is_some(), abi::EINVAL).inspect(|()| CHANGED.notify_all())
}

pub fn set(id: u32) -> Answer {
    let mut events = events();
    let event = events.get_mut(&id).filter(|_| id < FIRST_OTHER).ok_or(abi::EINVAL)?;
    event.is_set = !event.resets_itself || event.waiters == 0;
    event.age += 1;
    if event.waiters > 0 {
        CHANGED.notify_all();
    }
    Ok(())
}

/// The program may have seen the signal's value, and destroyed its event, before the card gets this far.
pub fn interrupt(id: u32) {
    let _ = set(id);
}

pub fn reset(id: u32) -> Answer {
    events().get_mut(&id).filter(|_| id < FIRST_OTHER).map(|event| event.is_set = false).ok_or(abi::EINVAL)
}

struct Waiter {
    bytes: UserBytes,
    data: abi::EventData,
    /// The event's age when the wait began, unless it had been set by then.
    age: Option<u64>,
}

impl Waiter {
    fn is_woken(&self, events: &Events) -> bool {
        events.get(&self.data.event_id).is_none_or(|event| Some(event.age) != self.age)
    }
}

pub fn wait(call: &mut abi::WaitEvents, bytes: UserBytes) -> Answer {
    let size = size_of::<abi::EventData>();
    let list = (0..u64::from(call.num_events))
        .map(|place| bytes.pointed(call.events_ptr + place * size as u64, size));
    let mut waiters: Vec<_> = list.map(|bytes| Waiter { bytes, data: bytes.read(), age: None }).collect();
    let mut events = events();
    require(waiters.iter().all(|waiter| events.contains_key(&waiter.data.event_id)), abi::EINVAL)?;
    for Waiter { data, age, .. } in &mut waiters {
        let Some(event) = events.get_mut(&data.event_id) else { continue };
        let has_missed = data.event_id < FIRST_OTHER && ![0, event.age].contains(&data.signal_event_data);
        *age = (!event.is_set && !has_missed).then_some(event.age);
        event.is_set &= !event.resets_itself;
        event.waiters += 1;
    }
    let must_wait =
        |events: &mut Events| match waiters.iter().filter(|waiter| waiter.is_woken(events)).count() {
            woken if call.wait_for_all != 0 => woken < waiters.len(),
            woken => woken == 0 && !waiters.is_empty(),
        };
    let limit =
        if call.timeout == u32::MAX { Duration::MAX } else { Duration::from_millis(call.timeout.into()) };
    let (mut events, waited) =
        CHANGED.wait_timeout_while(events, limit, must_wait).unwrap_or_else(PoisonError::into_inner);
    call.wait_result =
        if waited.timed_out() { abi::KFD_IOC_WAIT_RESULT_TIMEOUT } else { abi::KFD_IOC_WAIT_RESULT_COMPLETE };
    let mut answer = Ok(());
    for Waiter { bytes, data, age } in waiters {
        let Some(event) = events.get_mut(&data.event_id) else {
            answer = Err(abi::EIO);
            continue;
        };
        event.waiters = event.waiters.saturating_sub(1);
        if !waited.timed_out() && Some(event.age) != age && data.signal_event_data != 0 {
            bytes.write(&abi::EventData { signal_event_data: event.age, ..data });
        }
    }
    answer
}
