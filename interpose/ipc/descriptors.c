#include "interpose/ipc/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "interpose/base/lock.h"
#include "interpose/base/thread.h"
#include "interpose/base/time.h"
#include "interpose/shared/hash.h"

enum {
    TIMEOUT_SECONDS = 30,
    RETRY_MICROSECONDS = 10000,
    SPARES = 3 /* for the connection, the answer, and one that the driver may need meanwhile */
};

static int (*handler)(struct descriptor_request request);
static int listener, spares[SPARES];
static struct stat listener_file;

/* One byte, with room for one descriptor. */
struct message {
    char byte;
    struct iovec data;
    struct msghdr header;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static void prepare(struct message *message)
{
    *message = (struct message){.data = {&message->byte, 1}};
    message->header = (struct msghdr){.msg_iov = &message->data,
                                      .msg_iovlen = 1,
                                      .msg_control = message->control,
                                      .msg_controllen = sizeof message->control};
}

static struct sockaddr_un address_of(uint64_t server_id)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "cufence-%016" PRIx64, server_id);
    return address;
}

/* Also bounds how long the other end can keep us waiting. */
static bool is_same_user(int connection)
{
    struct ucred peer;
    return setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = TIMEOUT_SECONDS},
                      sizeof(struct timeval)) == 0 &&
           getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           peer.uid == geteuid();
}

static void answer(int connection)
{
    struct descriptor_request request;
    struct message message;
    int descriptor =
        is_same_user(connection) && recv(connection, &request, sizeof request, MSG_WAITALL) == sizeof request
            ? handler(request)
            : -1;
    if (descriptor < 0)
        return;
    prepare(&message);
    struct cmsghdr *header = (struct cmsghdr *)message.control;
    *header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof descriptor), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
    sendmsg(connection, &message.header, MSG_NOSIGNAL);
    close(descriptor);
}

/* The job may have closed our descriptors, and have files of its own under their numbers. */
static bool is_listener(int descriptor)
{
    struct stat file;
    return fstat(descriptor, &file) == 0 && file.st_ino == listener_file.st_ino &&
           file.st_dev == listener_file.st_dev;
}

/* Natively a job that has run out of descriptors can still share memory, so a few are kept for answering. */
static void hold_spares(void)
{
    for (size_t i = 0; i < SPARES; i++)
        spares[i] = fcntl(listener, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

static void release_spares(void)
{
    for (size_t i = 0; i < SPARES; i++)
        if (is_listener(spares[i]))
            close(spares[i]);
}

static void *serve_connections(void *unused)
{
    for (;; hold_spares()) {
        poll(&(struct pollfd){listener, POLLIN, 0}, 1, -1);
        release_spares();
        if (!is_listener(listener))
            return unused;
        int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (connection >= 0) {
            answer(connection);
            close(connection);
        } else {
            usleep(RETRY_MICROSECONDS); /* the caller stays in the queue */
        }
    }
}

static uint64_t start(void)
{
    uint64_t server_id = hash_mix(time_wall(), (uint64_t)getpid() << 32) | 1;
    struct sockaddr_un address = address_of(server_id);
    pthread_t thread;
    listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0)
        return 0;
    hold_spares();
    bool started = fstat(listener, &listener_file) == 0 &&
                   bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
                   listen(listener, SOMAXCONN) == 0 &&
                   thread_start(&thread, "cufence-ipc", serve_connections);
    if (started) {
        pthread_detach(thread);
        return server_id;
    }
    release_spares();
    close(listener);
    return 0;
}

uint64_t descriptors_open(int (*serve)(struct descriptor_request request))
{
    static uint64_t server_id GUARDED_BY(server_lock);
    lock_take(&server_lock);
    if (!server_id) {
        handler = serve;
        server_id = start();
    }
    uint64_t opened = server_id;
    lock_drop(&server_lock);
    return opened;
}

int descriptors_fetch(uint64_t server_id, struct descriptor_request request)
{
    struct sockaddr_un address = address_of(server_id);
    struct message message;
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), descriptor = -1;
    if (connection < 0)
        return -1;
    prepare(&message);
    if (TEMP_FAILURE_RETRY(connect(connection, (struct sockaddr *)&address, sizeof address)) == 0 &&
        is_same_user(connection) &&
        send(connection, &request, sizeof request, MSG_NOSIGNAL) == sizeof request &&
        TEMP_FAILURE_RETRY(recvmsg(connection, &message.header, MSG_CMSG_CLOEXEC)) == 1 &&
        message.header.msg_controllen >= CMSG_LEN(sizeof descriptor))
        memcpy(&descriptor, CMSG_DATA((struct cmsghdr *)message.control), sizeof descriptor);
    close(connection);
    return descriptor;
}
