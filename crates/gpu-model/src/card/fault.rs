//! What can be made to go wrong.

macro_rules! faults {
    ($($fault:ident $name:literal $effect:literal,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Fault {
            $(#[doc = $effect] $fault,)*
        }

        impl Fault {
            pub const ALL: &[Self] = &[$(Self::$fault),*];

            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }

            pub fn effect(self) -> &'static str {
                [$($effect),*][self as usize]
            }
        }
    };
}

faults! {
    NoCard "no-card" "There is no GPU on the PCI bus.",
    NoDriver "no-driver" "The card is on the bus, but KFD does not know it.",
    OtherGpu "other-gpu" "KFD says that the card is a gfx906.",
    NoAccess "no-access" "The user may not open `/dev/kfd`.",
    NoVm "no-vm" "KFD gives the process no GPU address space.",
    NoQueues "no-queues" "KFD refuses every queue.",
    SmallQueues "small-queues" "KFD refuses queues of more than 64 packets.",
    ExactBuffers "exact-buffers" "KFD compares a queue's buffers with their mappings without rounding to host pages, like older Linux.",
    DeadDoorbell "dead-doorbell" "The card takes no packet.",
    HungKernels "hung-kernels" "Barrier packets work, but no kernel ends.",
    LostStores "lost-stores" "What a compiled kernel stores in global memory is lost. ROCr's own copies work.",
    NoShuffles "no-shuffles" "A lane that reads another lane's register through LDS gets zero.",
}

impl Fault {
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|fault| fault.name().eq_ignore_ascii_case(name))
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Faults(u32);

impl Faults {
    pub fn has(self, fault: Fault) -> bool {
        self.0 >> fault as u32 & 1 == 1
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn names(self) -> Vec<&'static str> {
        Fault::ALL.iter().filter(|fault| self.has(**fault)).map(|fault| fault.name()).collect()
    }
}

impl FromIterator<Fault> for Faults {
    fn from_iter<T: IntoIterator<Item = Fault>>(faults: T) -> Self {
        Self(faults.into_iter().fold(0, |set, fault| set | 1 << fault as u32))
    }
}
