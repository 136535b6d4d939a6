package dev.bobbin.master.internal;

import dev.bobbin.executor.internal.cluster.ContainerEnvironment;
import dev.bobbin.protocol.internal.Io;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.format.ServiceData;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.io.DataInputByteBuffer;
import org.apache.hadoop.io.DataOutputBuffer;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;

/** Puts an application's secret where a container and its node's service will find it. */
public final class LaunchContexts {
  private LaunchContexts() {}

  public static void addSecret(ContainerLaunchContext context, Secret secret, String serviceName) {
    addSecret(context, secret);
    Map<String, ByteBuffer> serviceData = new HashMap<>(context.getServiceData());
    serviceData.put(serviceName, ServiceData.encode(secret));
    context.setServiceData(serviceData);
  }

  /** Gives the secret only to the container, so YARN starts it even on a node with no service. */
  public static void addSecret(ContainerLaunchContext context, Secret secret) {
    Credentials credentials = new Credentials();
    ByteBuffer tokens = context.getTokens();
    if (tokens != null && tokens.hasRemaining()) {
      DataInputByteBuffer in = new DataInputByteBuffer();
      in.reset(tokens.duplicate());
      Io.run(() -> credentials.readTokenStorageStream(in));
    }
    credentials.addSecretKey(new Text(ContainerEnvironment.SECRET_ALIAS), secret.toBytes());
    context.setTokens(encode(credentials));
  }

  public static ByteBuffer encode(Credentials credentials) {
    DataOutputBuffer out = new DataOutputBuffer();
    Io.run(() -> credentials.writeTokenStorageToStream(out));
    return ByteBuffer.wrap(Arrays.copyOf(out.getData(), out.getLength()));
  }
}
