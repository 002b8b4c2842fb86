//! Every key that Slurm reads, with the kind of value that it takes.

use std::sync::LazyLock;

use Kind::{Boolean, Float, Record, Text, Time, U16, U32, U64};

use crate::slurm::release::{ALWAYS, Span, since, until};

pub type Table = LazyLock<Vec<Key>>;

pub struct Key {
    pub name: &'static str,
    pub kind: Kind,
    pub releases: Span,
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

pub fn find(table: &'static Table, name: &str) -> Option<&'static Key> {
    table.iter().find(|key| key.name.eq_ignore_ascii_case(name))
}

fn table(groups: &[(Kind, Span, &'static str)]) -> Vec<Key> {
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
        (Record(&NODE), ALWAYS, "NodeName"),
        (Record(&PARTITION), ALWAYS, "PartitionName"),
        (Record(&NODE_SET), ALWAYS, "NodeSet"),
        (Record(&DOWN_NODES), ALWAYS, "DownNodes"),
        (Record(&FRONT_END), until(25, 5), "FrontendName"),
        (Record(&POWER_ACTION), since(26, 5), "PowerAction"),
        (
            Text,
            ALWAYS,
            "AccountingStorageBackupHost AccountingStorageEnforce AccountingStorageExternalHost \
             AccountingStorageHost  AccountingStorageParameters \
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
        (Text, since(23, 2), "PreemptParameters SuspendExcStates"),
        (Text, since(24, 5), "HashPlugin TLSParameters TLSType"),
        (Text, since(24, 11), "CertmgrParameters CertmgrType DataParserParameters"),
        (Text, since(25, 5), "CertgenParameters CertgenType"),
        (
            Text,
            since(25, 11),
            "CliFilterParameters HttpParserType JobCompPassScript MetricsType NamespaceType \
             UrlParserType",
        ),
        (
            Text,
            since(26, 5),
            "LicenseParameters MetricsAuthUsers MetricsParameters SlurmctldHttpAuthParameters \
             SlurmdHttpAuthParameters",
        ),
        (Text, until(23, 2), "SlurmctldPlugstack"),
        (Text, until(24, 5), "SchedulerAuth"),
        (Text, until(25, 11), "AccountingStorageLoc"),
        (
            Boolean,
            ALWAYS,
            "AccountingStoreJobComment AllowSpecResourcesUsage DisableRootJobs PriorityFavorSmall \
             TrackWCKey UsePAM",
        ),
        (
            U16,
            ALWAYS,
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
            ALWAYS,
            "EpilogMsgTime FirstJobId JobCompPort KeepAliveTime MaxArraySize MaxDBDMsgs \
             MaxJobCount MaxJobId MaxNodeCount MaxStepCount MinJobAge PriorityWeightAge \
             PriorityWeightAssoc PriorityWeightFairshare PriorityWeightJobSize \
             PriorityWeightPartition PriorityWeightQOS SlurmdPort",
        ),
        (U16, since(25, 5), "EpilogTimeout PrologTimeout"),
        (U16, since(26, 5), "HealthCheckTimeout"),
        (U32, since(23, 2), "MaxBatchRequeue"),
        (
            U64,
            ALWAYS,
            "DefCpuPerGPU DefMemPerCPU DefMemPerGPU DefMemPerNode MaxMemPerCPU MaxMemPerNode",
        ),
        (Time, ALWAYS, "PreemptExemptTime PriorityCalcPeriod PriorityDecayHalfLife PriorityMaxAge"),
    ])
});

static NODE: Table = LazyLock::new(|| {
    table(&[
        (
            U16,
            ALWAYS,
            "Boards CoreSpecCount CoresPerSocket CPUs Procs Sockets SocketsPerBoard \
             ThreadsPerCore",
        ),
        (U64, ALWAYS, "MemSpecLimit RealMemory"),
        (
            Text,
            ALWAYS,
            "BcastAddr CpuBind CPUSpecList Feature Features Gres NodeAddr NodeHostname Port \
             Reason State TRESWeights",
        ),
        (U32, ALWAYS, "TmpDisk Weight"),
        (U16, since(24, 5), "RestrictedCoresPerGPU"),
        (Text, since(25, 5), "Topology"),
        (Text, since(25, 11), "GresConf Parameters"),
        (Text, since(26, 5), "SuspendTime"),
    ])
});

static PARTITION: Table = LazyLock::new(|| {
    table(&[
        (
            Text,
            ALWAYS,
            "AllocNodes AllowAccounts AllowGroups AllowQos Alternate CpuBind DenyAccounts DenyQos \
             Nodes OverSubscribe OverTimeLimit PreemptMode QOS SelectTypeParameters Shared State \
             SuspendTime TRESBillingWeights",
        ),
        (Time, ALWAYS, "DefaultTime MaxTime"),
        (Boolean, ALWAYS, "Default DisableRootJobs ExclusiveUser Hidden LLN ReqResv RootOnly"),
        (Boolean, since(23, 2), "PowerDownOnIdle"),
        (Boolean, since(24, 5), "ExclusiveTopo"),
        (Text, since(25, 5), "Topology"),
        (Text, since(26, 5), "Exclusive"),
        (U16, ALWAYS, "Priority PriorityJobFactor PriorityTier ResumeTimeout SuspendTimeout"),
        (U32, ALWAYS, "GraceTime MaxCPUsPerNode MaxNodes MinNodes"),
        (U32, since(23, 2), "MaxCPUsPerSocket"),
        (
            U64,
            ALWAYS,
            "DefCpuPerGPU DefMemPerCPU DefMemPerGPU DefMemPerNode MaxMemPerCPU MaxMemPerNode",
        ),
    ])
});

static NODE_SET: Table = LazyLock::new(|| table(&[(Text, ALWAYS, "Feature Nodes")]));

static DOWN_NODES: Table = LazyLock::new(|| table(&[(Text, ALWAYS, "Reason State")]));

static POWER_ACTION: Table = LazyLock::new(|| table(&[(Text, ALWAYS, "Location Program")]));

static FRONT_END: Table = LazyLock::new(|| {
    table(&[
        (Text, ALWAYS, "AllowGroups AllowUsers DenyGroups DenyUsers FrontendAddr Reason State"),
        (U16, ALWAYS, "Port"),
    ])
});

pub static GRES_CONF: Table = LazyLock::new(|| {
    table(&[(Record(&GRES), ALWAYS, "Name NodeName"), (Text, ALWAYS, "AutoDetect")])
});

static GRES: Table = LazyLock::new(|| {
    table(&[(
        Text,
        ALWAYS,
        "AutoDetect Cores Count CPUs File Files Flags Link Links MultipleFiles Name Type",
    )])
});

pub static SWITCHES: Table = LazyLock::new(|| table(&[(Record(&SWITCH), ALWAYS, "SwitchName")]));

static SWITCH: Table =
    LazyLock::new(|| table(&[(Text, ALWAYS, "Nodes Switches"), (U32, ALWAYS, "LinkSpeed")]));

pub static BLOCKS: Table =
    LazyLock::new(|| table(&[(Record(&NODES), ALWAYS, "BlockName"), (Text, ALWAYS, "BlockSizes")]));

pub static RINGS: Table = LazyLock::new(|| table(&[(Record(&NODES), ALWAYS, "RingName")]));

static NODES: Table = LazyLock::new(|| table(&[(Text, ALWAYS, "Nodes")]));

const CONTAINER_KEYS: &[(Kind, Span, &str)] = &[
    (Boolean, ALWAYS, "AutoBasePath"),
    (Boolean, since(23, 2), "Shared"),
    (Boolean, since(24, 11), "EntireStepInNS"),
    (Text, since(23, 2), "Dirs"),
    (Text, since(24, 11), "CloneNSEpilog CloneNSScript"),
    (U32, since(24, 11), "CloneNSEpilog_Wait CloneNSScript_Wait"),
];

pub static JOB_CONTAINER_CONF: Table = LazyLock::new(|| {
    table(&[CONTAINER_KEYS, &[(Record(&CONTAINER), ALWAYS, "BasePath NodeName")]].concat())
});

static CONTAINER: Table =
    LazyLock::new(|| table(&[CONTAINER_KEYS, &[(Text, ALWAYS, "BasePath InitScript")]].concat()));

pub static HELPERS_CONF: Table = LazyLock::new(|| {
    table(&[
        (Record(&HELPER), ALWAYS, "Feature"),
        (Record(&HELPER), since(23, 2), "NodeName"),
        (Text, ALWAYS, "AllowUserBoot MutuallyExclusive"),
        (U32, ALWAYS, "BootTime ExecTime"),
        (U32, until(23, 2), "NodeRebootWeight"),
    ])
});

static HELPER: Table = LazyLock::new(|| {
    table(&[
        (Text, ALWAYS, "Helper"),
        (Text, since(23, 2), "Feature"),
        (Text, since(24, 11), "Flags"),
    ])
});

pub static BURST_BUFFER_CONF: Table = LazyLock::new(|| {
    table(&[
        (
            Text,
            ALWAYS,
            "AllowUsers CreateBuffer DefaultPool DenyUsers DestroyBuffer Directive Flags \
             GetSysState GetSysStatus Granularity Pools StartStageIn StartStageOut \
             StopStageIn StopStageOut",
        ),
        (U32, ALWAYS, "OtherTimeout StageInTimeout StageOutTimeout ValidateTimeout"),
        (U32, since(24, 11), "PollInterval"),
    ])
});

pub static CGROUP_CONF: Table = LazyLock::new(|| {
    table(&[
        (Text, ALWAYS, "AllowedDevicesFile CgroupMountpoint CgroupPlugin"),
        (Text, until(25, 11), "CgroupReleaseAgentDir"),
        (Text, since(25, 5), "EnableExtraControllers"),
        (Text, since(25, 11), "CgroupSlice"),
        (
            Boolean,
            ALWAYS,
            "CgroupAutomount ConstrainCores ConstrainDevices ConstrainRAMSpace ConstrainSwapSpace \
             IgnoreSystemd IgnoreSystemdOnFailure MemoryLimitEnforcement",
        ),
        (Boolean, until(23, 11), "ConstrainKmemSpace"),
        (Boolean, since(23, 2), "EnableControllers"),
        (Boolean, since(23, 11), "SignalChildrenProcesses"),
        (Boolean, since(26, 5), "CgroupJobIdPaths"),
        (
            Float,
            ALWAYS,
            "AllowedRAMSpace AllowedSwapSpace MaxRAMPercent MaxSwapPercent MemoryLimitThreshold",
        ),
        (Float, until(23, 11), "AllowedKmemSpace MaxKmemPercent"),
        (U64, ALWAYS, "MemorySwappiness MinRAMSpace"),
        (U64, until(23, 11), "MinKmemSpace"),
        (U64, since(24, 5), "SystemdTimeout"),
    ])
});
