<system version="1">
  <cpu numaid="0" affinity="3" arch="x86_64" vendor="GenuineIntel" familyid="6" modelid="85">
    <pci busid="0001:00:00.0" class="0x030200" link_speed="" link_width="0">
      <gpu sm="80" gdr="1">
        <nvlink target="0001:00:00.0" count="12" tclass="0x030200"/>
      </gpu>
    </pci>
    <nic>
      <net name="eth0" speed="40000" port="0" gdr="0"/>
    </nic>
  </cpu>
  <cpu numaid="1" affinity="c" arch="x86_64" vendor="GenuineIntel" familyid="6" modelid="85">
    <pci busid="0002:00:00.0" class="0x030200" link_speed="" link_width="0">
      <gpu sm="80" gdr="1">
        <nvlink target="0002:00:00.0" count="12" tclass="0x030200"/>
      </gpu>
    </pci>
  </cpu>
</system>
