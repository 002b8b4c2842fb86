/* Preloaded into Slurm's daemons: gives the machine any amount of memory, and hurries their waits. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

long sysconf(int name) {
  long (*real)(int) = dlsym(RTLD_NEXT, "sysconf");
  const char *mib = getenv("PRETEND_MEMORY_MIB");
  return name == _SC_PHYS_PAGES && mib ? atol(mib) * (1048576 / real(_SC_PAGESIZE)) : real(name);
}

/* Slurm sleeps through 20 s for a missing device, and 60 s for a missing Include. */
unsigned sleep(unsigned seconds) {
  usleep(seconds * 20000);
  return 0;
}
