package dev.bobbin.service.internal.front;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.wire.CopyItem;
import dev.bobbin.protocol.internal.wire.PutCopy;
import java.nio.ByteBuffer;
import javax.crypto.Cipher;
import org.junit.jupiter.api.Test;

class CopyCipherTest {
  private static final Secret SECRET = Secret.random();
  private static final String ROWS = "rows of a table";
  private static final PutCopy PART =
      PutCopy.newBuilder()
          .setItem(CopyItem.newBuilder().setBlock("shuffle_1_2_3.data"))
          .setSalt(ByteString.copyFromUtf8("salt"))
          .build();

  private final CopyCipher sender = new CopyCipher(Cipher.ENCRYPT_MODE, SECRET, PART);
  private final String first = convert(sender, ROWS);
  private final String second = convert(sender, ROWS);

  @Test
  void recordsHideTheirBytesAndComeBackInOrder() {
    assertThat(first).doesNotContain("rows").isNotEqualTo(second);
    CopyCipher receiver = new CopyCipher(Cipher.DECRYPT_MODE, SECRET, PART);
    assertThat(convert(receiver, first) + convert(receiver, second)).isEqualTo(ROWS + ROWS);
  }

  @Test
  void aRecordIsRefusedOutOfOrderAtAnotherOffsetAndUnderAnotherSecret() {
    assertRefused(SECRET, PART, second);
    assertRefused(SECRET, PART.toBuilder().setOffset(1).build(), first);
    assertRefused(Secret.random(), PART, first);
  }

  private static void assertRefused(Secret secret, PutCopy part, String record) {
    assertThatThrownBy(() -> convert(new CopyCipher(Cipher.DECRYPT_MODE, secret, part), record))
        .hasMessageContaining("changed on its way");
  }

  private static String convert(CopyCipher cipher, String record) {
    ByteBuffer buffer = ByteBuffer.allocate(CopyCipher.RECORD_BYTES);
    return new String(cipher.convert(buffer.put(record.getBytes(ISO_8859_1))), ISO_8859_1);
  }
}
