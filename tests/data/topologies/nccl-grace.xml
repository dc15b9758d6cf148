<system version="1">
  <cpu numaid="0" affinity="ff" arch="arm64">
    <pci busid="0009:01:00.0" class="0x030200" link_speed="16.0 GT/s PCIe" link_width="16">
      <gpu sm="90" gdr="1">
        <c2c bw="45000" count="10"/>
      </gpu>
    </pci>
    <pci busid="0000:01:00.0" class="0x020700" link_speed="16.0 GT/s PCIe" link_width="16">
      <nic>
        <net name="mlx5_0" speed="200000" port="1" gdr="1"/>
      </nic>
    </pci>
  </cpu>
</system>
