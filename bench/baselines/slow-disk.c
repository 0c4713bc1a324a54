// For LD_PRELOAD: every sync takes 5 ms longer, as on an ordinary disk.
#include <sys/syscall.h>
#include <unistd.h>

int fsync(int descriptor) {
    usleep(5000);
    return syscall(SYS_fsync, descriptor);
}

int fdatasync(int descriptor) {
    usleep(5000);
    return syscall(SYS_fdatasync, descriptor);
}
