package dev.bobbin.protocol.internal.rpc;

import static dev.bobbin.protocol.testing.Fixtures.LOOPBACK;

import com.google.protobuf.ByteString;
import com.google.protobuf.MessageLite;
import dev.bobbin.protocol.internal.auth.Identity;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.format.Checksums;
import dev.bobbin.protocol.internal.wire.Hello;
import dev.bobbin.protocol.internal.wire.Proof;
import dev.bobbin.protocol.internal.wire.Welcome;
import io.netty.buffer.ByteBufUtil;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.Socket;
import java.net.SocketException;
import java.util.Arrays;

/** One end of a connection that sends whatever it is told to. */
record RawPeer(Socket socket) implements AutoCloseable {
  static RawPeer connect(RpcServer server) throws IOException {
    Socket socket = new Socket(LOOPBACK, server.port());
    socket.setSoTimeout(30_000);
    return new RawPeer(socket);
  }

  RawPeer authenticate(Identity self, Secret secret) throws IOException {
    Hello hello =
        Hello.newBuilder()
            .setMagic(Transcript.MAGIC)
            .setLowestVersion(1)
            .setHighestVersion(1)
            .setApplication(self.application())
            .setAttempt(self.attempt())
            .setContainer(self.container())
            .build();
    send(Packet.Type.HELLO, hello);
    Transcript transcript = new Transcript(hello.toByteString(), ByteString.copyFrom(receive()));
    send(
        Packet.Type.PROOF,
        Proof.newBuilder().setMac(transcript.sign(Transcript.Side.CLIENT, secret)).build());
    transcript.verify(Transcript.Side.SERVER, secret, Welcome.parseFrom(receive()).getMac());
    return this;
  }

  static byte[] packet(Packet.Type type, MessageLite message) {
    return ByteBufUtil.getBytes(Packet.encode(type, Packet.NO_CALL, message));
  }

  void send(Packet.Type type, MessageLite message) throws IOException {
    socket.getOutputStream().write(packet(type, message));
  }

  byte[] receive() throws IOException {
    DataInputStream in = new DataInputStream(socket.getInputStream());
    int length = in.readInt();
    in.skipNBytes(Packet.HEADER_BYTES - Integer.BYTES);
    return Arrays.copyOf(in.readNBytes(length), length - Checksums.BYTES);
  }

  /** Sends as much as the other end accepts, and returns once that has closed the connection. */
  void sendAndAwaitClose(byte[] bytes) throws IOException {
    try {
      socket.getOutputStream().write(bytes);
      socket.getInputStream().readAllBytes();
    } catch (SocketException reset) {
      // A socket that is closed with unread bytes resets the connection.
    }
  }

  @Override
  public void close() throws IOException {
    socket.close();
  }
}
