#include "interpose/ipc/descriptors.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "interpose/base/lock.h"
#include "interpose/base/time.h"
#include "interpose/shared/hash.h"

enum {
    TIMEOUT_SECONDS = 30
};

static int (*handler)(struct descriptor_request request);
static int listener;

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

static void *serve_connections(void *unused)
{
    for (int connection; (connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0 ||
                         errno == ECONNABORTED || errno == EINTR;)
        if (connection >= 0) {
            answer(connection);
            close(connection);
        }
    close(listener); /* so that callers fail instead of waiting */
    return unused;
}

static uint64_t start(void)
{
    uint64_t server_id = hash_mix(time_wall(), (uint64_t)getpid() << 32) | 1;
    struct sockaddr_un address = address_of(server_id);
    sigset_t all, before;
    pthread_t thread;
    listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener < 0)
        return 0;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
                   listen(listener, SOMAXCONN) == 0 &&
                   pthread_create(&thread, NULL, serve_connections, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started)
        pthread_detach(thread);
    else
        close(listener);
    return started ? server_id : 0;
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
