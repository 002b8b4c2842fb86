//! Every key that Slurm 22.05 and 24.11 read, with the kind of value that it takes.

use std::sync::LazyLock;

use Kind::{Boolean, Float, Record, Text, Time, U16, U32, U64};
use Releases::{Both, New, Old};

use crate::slurm::Version;

pub type Table = LazyLock<Vec<Key>>;

pub struct Key {
    pub name: &'static str,
    pub kind: Kind,
    releases: Releases,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Text,
    Boolean,
    U16,
    U32,
    U64,
    Float,
    Time,
    /// Starts a line on which these keys may follow.
    Record(&'static Table),
}

#[derive(Clone, Copy)]
enum Releases {
    Both,
    /// Only 22.05.
    Old,
    /// Only 24.11.
    New,
}

impl Key {
    pub fn is_in(&self, version: Version) -> bool {
        match self.releases {
            Both => true,
            Old => version < Version::V24_11,
            New => version > Version::V22_05,
        }
    }
}

pub fn find(table: &'static Table, name: &str) -> Option<&'static Key> {
    table.iter().find(|key| key.name.eq_ignore_ascii_case(name))
}

fn table(groups: &[(Kind, Releases, &'static str)]) -> Vec<Key> {
    let keys = groups.iter().flat_map(|&(kind, releases, names)| {
        names.split(' ').map(move |name| Key { name, kind, releases })
    });
    keys.collect()
}

/// Keys that went before 22.05, and that old configs still carry.
pub const LONG_GONE: &str = "CacheGroups CheckpointType ChosLoc DefaultStorageHost \
    DefaultStorageLoc DefaultStoragePass DefaultStoragePort DefaultStorageType DefaultStorageUser \
    JobCheckpointDir Layouts MemLimitEnforce MsgAggregationParams SchedulerPort \
    SchedulerRootFilter SlurmdPlugstack TaskAffinity";

pub static SLURM_CONF: Table = LazyLock::new(|| {
    table(&[
        (Record(&NODE), Both, "NodeName"),
        (Record(&PARTITION), Both, "PartitionName"),
        (Record(&NODE_SET), Both, "NodeSet"),
        (Record(&DOWN_NODES), Both, "DownNodes"),
        (Record(&FRONT_END), Both, "FrontendName"),
        (
            Text,
            Both,
            "AccountingStorageBackupHost AccountingStorageEnforce AccountingStorageExternalHost \
             AccountingStorageHost AccountingStorageLoc AccountingStorageParameters \
             AccountingStoragePass AccountingStorageTRES AccountingStorageType \
             AccountingStorageUser AccountingStoreFlags AcctGatherEnergyType \
             AcctGatherFilesystemType AcctGatherInfinibandType AcctGatherInterconnectType \
             AcctGatherProfileType AuthAltParameters AuthAltTypes AuthInfo AuthType BackupAddr \
             BackupController BcastExclude BcastParameters BurstBufferParameters BurstBufferType \
             CliFilterPlugins ClusterName CommunicationParameters ControlAddr ControlMachine \
             CoreSpecPlugin CpuFreqDef CpuFreqGovernors CredType CryptoType DebugFlags \
             DependencyParameters EnforcePartLimits Epilog EpilogSlurmctld ExtSensorsType \
             FederationParameters GpuFreqDef GresTypes HealthCheckNodeState HealthCheckProgram \
             InteractiveStepOptions JobAcctGatherFrequency JobAcctGatherParams JobAcctGatherType \
             JobCompHost JobCompLoc JobCompParams JobCompPass JobCompType JobCompUser \
             JobContainerType JobCredentialPrivateKey JobCredentialPublicCertificate \
             JobSubmitPlugins LaunchParameters LaunchType Licenses LogTimeFormat MailDomain \
             MailProg MCSParameters MCSPlugin MpiDefault MpiParams NodeFeaturesPlugins PluginDir \
             PlugStackConfig PowerParameters PowerPlugin PreemptMode PreemptType PrEpParameters \
             PrEpPlugins PriorityFlags PriorityParameters PrioritySiteFactorParameters \
             PrioritySiteFactorPlugin PriorityType PriorityUsageResetPeriod PriorityWeightTRES \
             PrivateData ProctrackType Prolog PrologFlags PrologSlurmctld PropagateResourceLimits \
             PropagateResourceLimitsExcept RebootProgram ReconfigFlags RequeueExit \
             RequeueExitHold ResumeFailProgram ResumeProgram ResvEpilog ResvProlog RoutePlugin \
             SallocDefaultCommand SbcastParameters SchedulerParameters SchedulerType \
             ScronParameters SelectType SelectTypeParameters SlurmctldAddr SlurmctldDebug \
             SlurmctldHost SlurmctldLogFile SlurmctldParameters SlurmctldPidFile SlurmctldPort \
             SlurmctldPrimaryOffProg SlurmctldPrimaryOnProg SlurmctldSyslogDebug SlurmdDebug \
             SlurmdLogFile SlurmdParameters SlurmdPidFile SlurmdSpoolDir SlurmdSyslogDebug \
             SlurmdUser SlurmSchedLogFile SlurmUser SrunEpilog SrunPortRange SrunProlog \
             StateSaveLocation SuspendExcNodes SuspendExcParts SuspendProgram SuspendTime \
             SwitchParameters SwitchType TaskEpilog TaskPlugin TaskPluginParam TaskProlog TmpFS \
             TopologyParam TopologyPlugin UnkillableStepProgram X11Parameters",
        ),
        (
            Text,
            New,
            "CertmgrParameters CertmgrType DataParserParameters HashPlugin PreemptParameters \
             SuspendExcStates TLSParameters TLSType",
        ),
        (Text, Old, "SchedulerAuth SlurmctldPlugstack"),
        (
            Boolean,
            Both,
            "AccountingStoreJobComment AllowSpecResourcesUsage DisableRootJobs PriorityFavorSmall \
             TrackWCKey UsePAM",
        ),
        (
            U16,
            Both,
            "AccountingStoragePort AcctGatherNodeFreq BatchStartTimeout CompleteWait EioTimeout \
             ExtSensorsFreq FairShareDampeningFactor FastSchedule GetEnvTimeout GroupUpdateForce \
             GroupUpdateTime HealthCheckInterval InactiveLimit JobFileAppend JobRequeue \
             KillOnBadExit KillWait MaxTasksPerNode MessageTimeout OverTimeLimit \
             PrologEpilogTimeout PropagatePrioProcess ResumeRate ResumeTimeout ResvOverRun \
             ReturnToService SchedulerTimeSlice SlurmctldTimeout SlurmdTimeout SlurmSchedLogLevel \
             SuspendRate SuspendTimeout TCPTimeout TreeWidth UnkillableStepTimeout VSizeFactor \
             WaitTime",
        ),
        (
            U32,
            Both,
            "EpilogMsgTime FirstJobId JobCompPort KeepAliveTime MaxArraySize MaxDBDMsgs \
             MaxJobCount MaxJobId MaxNodeCount MaxStepCount MinJobAge PriorityWeightAge \
             PriorityWeightAssoc PriorityWeightFairshare PriorityWeightJobSize \
             PriorityWeightPartition PriorityWeightQOS SlurmdPort",
        ),
        (U32, New, "MaxBatchRequeue"),
        (U64, Both, "DefMemPerCPU DefMemPerNode MaxMemPerCPU MaxMemPerNode"),
        (Time, Both, "PreemptExemptTime PriorityCalcPeriod PriorityDecayHalfLife PriorityMaxAge"),
    ])
});

static NODE: Table = LazyLock::new(|| {
    table(&[
        (
            U16,
            Both,
            "Boards CoreSpecCount CoresPerSocket CPUs Procs Sockets SocketsPerBoard \
             ThreadsPerCore",
        ),
        (U64, Both, "MemSpecLimit RealMemory"),
        (
            Text,
            Both,
            "BcastAddr CpuBind CPUSpecList Feature Features Gres NodeAddr NodeHostname Port \
             Reason State TRESWeights",
        ),
        (U32, Both, "TmpDisk Weight"),
        (U16, New, "RestrictedCoresPerGPU"),
    ])
});

static PARTITION: Table = LazyLock::new(|| {
    table(&[
        (
            Text,
            Both,
            "AllocNodes AllowAccounts AllowGroups AllowQos Alternate CpuBind DenyAccounts DenyQos \
             Nodes OverSubscribe OverTimeLimit PreemptMode QOS SelectTypeParameters Shared State \
             SuspendTime TRESBillingWeights",
        ),
        (Time, Both, "DefaultTime MaxTime"),
        (Boolean, Both, "Default DisableRootJobs ExclusiveUser Hidden LLN ReqResv RootOnly"),
        (Boolean, New, "ExclusiveTopo PowerDownOnIdle"),
        (U16, Both, "Priority PriorityJobFactor PriorityTier ResumeTimeout SuspendTimeout"),
        (U32, Both, "GraceTime MaxCPUsPerNode MaxNodes MinNodes"),
        (U32, New, "MaxCPUsPerSocket"),
        (U64, Both, "DefMemPerCPU DefMemPerNode MaxMemPerCPU MaxMemPerNode"),
    ])
});

static NODE_SET: Table = LazyLock::new(|| table(&[(Text, Both, "Feature Nodes")]));

static DOWN_NODES: Table = LazyLock::new(|| table(&[(Text, Both, "Reason State")]));

static FRONT_END: Table = LazyLock::new(|| {
    table(&[
        (Text, Both, "AllowGroups AllowUsers DenyGroups DenyUsers FrontendAddr Reason State"),
        (U16, Both, "Port"),
    ])
});

pub static GRES_CONF: Table =
    LazyLock::new(|| table(&[(Record(&GRES), Both, "Name NodeName"), (Text, Both, "AutoDetect")]));

static GRES: Table = LazyLock::new(|| {
    table(&[(
        Text,
        Both,
        "AutoDetect Cores Count CPUs File Files Flags Link Links MultipleFiles Name Type",
    )])
});

pub static CGROUP_CONF: Table = LazyLock::new(|| {
    table(&[
        (Text, Both, "AllowedDevicesFile CgroupMountpoint CgroupPlugin CgroupReleaseAgentDir"),
        (
            Boolean,
            Both,
            "CgroupAutomount ConstrainCores ConstrainDevices ConstrainRAMSpace ConstrainSwapSpace \
             IgnoreSystemd IgnoreSystemdOnFailure MemoryLimitEnforcement",
        ),
        (Boolean, Old, "ConstrainKmemSpace"),
        (Boolean, New, "EnableControllers SignalChildrenProcesses"),
        (
            Float,
            Both,
            "AllowedRAMSpace AllowedSwapSpace MaxRAMPercent MaxSwapPercent MemoryLimitThreshold",
        ),
        (Float, Old, "AllowedKmemSpace MaxKmemPercent"),
        (U64, Both, "MemorySwappiness MinRAMSpace"),
        (U64, Old, "MinKmemSpace"),
        (U64, New, "SystemdTimeout"),
    ])
});
