<system version="1">
  <cpu numaid="0" affinity="ff" arch="x86_64" vendor="GenuineIntel" familyid="6" modelid="85">
    <pci busid="0000:04:00.0" class="0x060400" link_speed="16.0 GT/s PCIe" link_width="16">
      <pci busid="0000:09:00.0" class="0x060400" link_speed="16.0 GT/s PCIe" link_width="16">
        <pci busid="0000:0b:00.0" class="0x030200" link_speed="16.0 GT/s PCIe" link_width="16">
          <gpu sm="90" gdr="1">
            <nvlink target="0000:7a:00.0" count="9" tclass="0x068000"/>
            <nvlink target="fffffff:ffff:ff" count="9" tclass="0x068000"/>
          </gpu>
        </pci>
      </pci>
      <pci busid="0000:06:00.0" class="0x060400" link_speed="16.0 GT/s PCIe" link_width="16">
        <pci busid="0000:08:00.0" class="0x020000" link_speed="16.0 GT/s PCIe" link_width="16">
          <nic>
            <net name="mlx5_2" speed="100000" port="1" gdr="1"/>
            <net name="mlx5_3" speed="100000" port="2" gdr="1"/>
          </nic>
        </pci>
      </pci>
    </pci>
    <pci busid="0000:21:00.0" class="0x030200" link_speed="16.0 GT/s PCIe" link_width="16">
      <gpu sm="90" gdr="1">
        <nvlink target="0000:7a:00.0" count="9" tclass="0x068000"/>
        <nvlink target="fffffff:ffff:ff" count="9" tclass="0x068000"/>
      </gpu>
    </pci>
  </cpu>
</system>
