/*
 * Opens files whose paths and contents are anyone's. A FIFO, a device or a file of /proc or /sys is
 * never opened, as that alone can block or act; a lease gives an error instead of a wait.
 *
 * Each returns a descriptor for reading, or -1 with errno set: ENODEV if it is no ordinary file.
 */
#pragma once

/*
 * Resolves path, its symlinks and its ".." as if root_fd were "/", so nothing outside is reached.
 * A root_fd of -1 is our own root.
 */
int safe_open(int root_fd, const char *path);
/* The file behind an O_PATH descriptor, which stays open. For links such as /proc/PID/exe. */
int safe_reopen(int path_fd);
/* As safe_open, but an O_PATH descriptor of a directory, to serve as a root. */
int safe_open_directory(int root_fd, const char *path);
